/* The most threads that a calling thread's loops may use, and the Python functions that get and set that. */
#include "interpreter.h"
#include "parallel.h"

/* Its capsule holds a Py_tss_t. In each thread that is the limit, or 0 for none. */
#define LIMIT_NAME "msimd.thread_limit.1"

static msimd_atomic shared_limit;

static Py_tss_t *limit_key(void) { return (Py_tss_t *)(intptr_t)msimd_load(&shared_limit); }

int msimd_within_limit(int count) {
    intptr_t limit = (intptr_t)PyThread_tss_get(limit_key());
    return limit ? (int)msimd_min(limit, count) : count;
}

static PyObject *get_num_threads(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromLong(msimd_shared_pool()->thread_count());
}

static PyObject *set_num_threads(PyObject *module, PyObject *argument) {
    (void)module;
    Py_ssize_t count = PyNumber_AsSsize_t(argument, NULL);
    if (PyErr_Occurred()) return NULL;
    if (count < 1) return PyErr_Format(PyExc_ValueError, "the number of threads must be at least 1, not %R", argument);
    if (PyThread_tss_set(limit_key(), (void *)(intptr_t)count)) return PyErr_NoMemory();
    return Py_NewRef(Py_None);
}

static int share_limit(void) {
    Py_tss_t *in_use = limit_key(), *ours = in_use ? in_use : PyThread_tss_alloc();
    if (!ours || PyThread_tss_create(ours)) return PyErr_NoMemory(), -1;
    void *agreed = msimd_agree_on(LIMIT_NAME, ours);
    if (!in_use && agreed != ours) PyThread_tss_free(ours);
    if (!agreed) return -1;
    msimd_replace(&shared_limit, 0, (intptr_t)agreed);
    return 0;
}

/* Once in each interpreter. */
static int tell_threadpoolctl(PyObject *module) {
    const char *marker = "msimd.threadpoolctl.1", *script = msimd_table_of(module)->threadpoolctl_script;
    PyObject *shared = PyInterpreterState_GetDict(PyInterpreterState_Get());
    if (!shared || PyDict_GetItemString(shared, marker)) return 0;
    if (PyDict_SetItemString(shared, marker, Py_True) < 0) return -1;
    PyObject *globals = Py_BuildValue("{sOss}", "__builtins__", PyEval_GetBuiltins(), "__name__", "msimd");
    PyObject *code = globals ? Py_CompileString(script, "<msimd>", Py_file_input) : NULL;
    PyObject *done = code ? PyEval_EvalCode(code, globals, globals) : NULL;
    PyObject *function = done ? PyMapping_GetItemString(globals, "announce") : NULL;
    PyObject *result = function ? PyObject_CallFunctionObjArgs(function, module, NULL) : NULL;
    PyObject *owned[] = {globals, code, done, function, result};
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) Py_XDECREF(owned[i]);
    return result ? 0 : -1;
}

int msimd_prepare_limit(PyObject *module) {
    static PyMethodDef functions[] = {
        {"__msimd_get_num_threads__", get_num_threads, METH_NOARGS, "The most threads that this thread's loops use."},
        {"__msimd_set_num_threads__", set_num_threads, METH_O, "Limits this thread's loops, in every kernel module."},
        {0},
    };
    return share_limit() < 0 || PyModule_AddFunctions(module, functions) < 0 ? -1 : tell_threadpoolctl(module);
}
