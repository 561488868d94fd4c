/* What Microsoft's msvcrt.lib holds for a DLL, beside imports. */
int _fltused = 1;

int _DllMainCRTStartup(void *library, unsigned long reason, void *reserved) { return 1; }
