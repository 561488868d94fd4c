/* Libraries and the environment on Linux, macOS and their kin. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "loader.h"

static PyObject *msimd_environment(const char *name) {
    const char *value = getenv(name);
    return PyBytes_FromString(value ? value : "");
}

/* Links are not resolved, so that a variant's $ORIGIN is the folder in which Python found the loader. */
static const char *own_file(void) {
    static const char anchor = 1;
    Dl_info self;
    if (dladdr(&anchor, &self) && self.dli_fname) return self.dli_fname;
    PyErr_SetString(PyExc_ImportError, "the loader cannot find its own file");
    return NULL;
}

static PyObject *msimd_own_path(void) {
    const char *own = own_file();
    return own ? PyUnicode_DecodeFSDefault(own) : NULL;
}

static PyObject *path_beside(const char *file) {
    if (file[0] == '/') return PyBytes_FromString(file);
    const char *own = own_file();
    if (!own) return NULL;
    const char *slash = strrchr(own, '/');
    PyObject *path = slash ? PyBytes_FromStringAndSize(own, slash + 1 - own) : PyBytes_FromString("./");
    PyBytes_ConcatAndDel(&path, PyBytes_FromString(file));
    return path;
}

static int dlopen_flags(void) {
    PyObject *function = PySys_GetObject("getdlopenflags");
    if (!function) return RTLD_NOW;
    PyObject *flags = PyObject_CallNoArgs(function);
    long value = flags ? PyLong_AsLong(flags) : -1;
    Py_XDECREF(flags);
    return (int)value;
}

static msimd_init_function *msimd_open_beside(const char *file, const char *symbol, PyObject **reason) {
    int flags = dlopen_flags();
    PyObject *path = PyErr_Occurred() ? NULL : path_beside(file);
    if (!path) return NULL;
    void *library = dlopen(PyBytes_AsString(path), flags);
    void *function = library ? dlsym(library, symbol) : NULL;
    if (!function) {
        const char *problem = dlerror();
        *reason = PyUnicode_DecodeFSDefault(problem ? problem : file);
    }
    Py_DECREF(path);
    return (msimd_init_function *)function;
}
