/* Libraries and the environment on Windows. */
#include <string.h>
#include <windows.h>

#include "loader.h"

enum { LONGEST_TEXT = 32768 }; /* of a path, and of a variable */

/* getenv would read this DLL's C library, which with MinGW is not the one that os.environ writes to. */
static PyObject *msimd_environment(const char *name) {
    char *value = PyMem_Malloc(LONGEST_TEXT);
    if (!value) return PyErr_NoMemory();
    DWORD length = GetEnvironmentVariableA(name, value, LONGEST_TEXT);
    PyObject *bytes = PyBytes_FromStringAndSize(value, length < LONGEST_TEXT ? length : 0);
    PyMem_Free(value);
    return bytes;
}

/* Returns its length, or 0. */
static DWORD own_file(wchar_t path[LONGEST_TEXT]) {
    static const wchar_t anchor = 1;
    DWORD by_address = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE self;
    return GetModuleHandleExW(by_address, &anchor, &self) ? GetModuleFileNameW(self, path, LONGEST_TEXT) : 0;
}

static PyObject *msimd_own_path(void) {
    wchar_t *path = PyMem_Malloc(LONGEST_TEXT * sizeof *path);
    PyObject *text = path ? PyUnicode_FromWideChar(path, own_file(path)) : PyErr_NoMemory();
    PyMem_Free(path);
    return text;
}

static bool path_beside(const char *file, wchar_t path[LONGEST_TEXT]) {
    if (strchr(file, '\\')) return MultiByteToWideChar(CP_UTF8, 0, file, -1, path, LONGEST_TEXT); /* It is absolute. */
    DWORD length = own_file(path);
    while (length && path[length - 1] != L'\\' && path[length - 1] != L'/') length--;
    return length && MultiByteToWideChar(CP_UTF8, 0, file, -1, path + length, (int)(LONGEST_TEXT - length));
}

static PyObject *describe_failure(const char *file, DWORD code) {
    wchar_t words[256];
    DWORD how = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
    DWORD length = FormatMessageW(how, NULL, code, 0, words, sizeof words / sizeof *words, NULL);
    while (length && words[length - 1] <= L' ') length--;
    PyObject *text = PyUnicode_FromWideChar(words, length);
    PyObject *reason = text ? PyUnicode_FromFormat("%s: %U (Windows error %lu)", file, text, code) : NULL;
    Py_XDECREF(text);
    return reason;
}

static msimd_init_function *msimd_open_beside(const char *file, const char *symbol, PyObject **reason) {
    wchar_t *path = PyMem_Malloc(LONGEST_TEXT * sizeof *path);
    if (!path) {
        PyErr_NoMemory();
        return NULL;
    }
    /* As Python opens an extension: its DLLs are sought beside it and in the folders of os.add_dll_directory. */
    DWORD search = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    PyThreadState *thread = PyEval_SaveThread(); /* A DLL's start-up may wait for a thread that wants the GIL. */
    HMODULE library = path_beside(file, path) ? LoadLibraryExW(path, NULL, search) : NULL;
    FARPROC function = library ? GetProcAddress(library, symbol) : NULL;
    DWORD code = GetLastError();
    PyEval_RestoreThread(thread);
    PyMem_Free(path);
    if (!function) *reason = describe_failure(file, code);
    return (msimd_init_function *)(void (*)(void))function;
}
