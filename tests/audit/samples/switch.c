/* The last case is reached only through the table, which some compilers keep among the code. */
#ifdef _WIN32
__declspec(dllexport)
#endif
int choose(int which, volatile int *cell) {
    switch (which) {
    case 0: return *cell + 3;
    case 1: return *cell * 5;
    case 2: return *cell ^ 9;
    case 3: return *cell << 2;
    case 4: return *cell / 7;
    case 5: return *cell - 11;
    case 6: __asm__ volatile(LAST_CASE); return 1;
    }
    return 0;
}
