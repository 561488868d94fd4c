#pragma section(".CRT$XCA", read)
#pragma section(".CRT$XCZ", read)
__declspec(allocate(".CRT$XCA")) void (*const first_constructor)(void) = 0;
__declspec(allocate(".CRT$XCZ")) void (*const last_constructor)(void) = 0;
