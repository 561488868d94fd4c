/* Stands in for a Windows compiler or linker under Wine. It passes its name and arguments to the Linux program that
 * FORWARD_TO names. Wine's pipes mean nothing to that program, so its output comes back through a file. */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static char *utf8(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *bytes = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
    return bytes;
}

int wmain(int count, wchar_t **arguments) {
    wchar_t folder[MAX_PATH], log[MAX_PATH];
    GetTempPathW(MAX_PATH, folder);
    GetTempFileNameW(folder, L"log", 0, log);
    char **command = calloc(count + 3, sizeof *command);
    command[0] = utf8(_wgetenv(L"FORWARD_TO"));
    command[1] = utf8(log);
    for (int i = 0; i < count; i++) command[i + 2] = utf8(arguments[i]);

    int(WINAPI * spawn)(char *const *, int wait) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    int status = spawn(command, TRUE);

    FILE *output = _wfopen(log, L"rb");
    for (int byte; (byte = getc(output)) != EOF;) putchar(byte);
    fclose(output);
    DeleteFileW(log);
    return status;
}
