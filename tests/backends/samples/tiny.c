/* A top-level module that tells how it was compiled. */
#include <Python.h>

#if defined(__AVX2__)
#define LEVEL 3
#elif defined(__SSE4_2__)
#define LEVEL 2
#else
#define LEVEL 1
#endif

#ifdef EXTRA
int EXTRA(void);
#endif

static PyObject *multiply_add(PyObject *module, PyObject *arguments) {
    double a, b, c;
    return PyArg_ParseTuple(arguments, "ddd", &a, &b, &c) ? PyFloat_FromDouble(a * b + c) : NULL;
}

static int execute(PyObject *module) {
#ifdef __OPTIMIZE__
    PyModule_AddIntConstant(module, "optimised", 1);
#endif
#ifdef EXTRA
    PyModule_AddIntConstant(module, "extra", EXTRA());
#endif
    return PyModule_AddIntConstant(module, "level", LEVEL);
}

static PyMethodDef methods[] = {{"multiply_add", multiply_add, METH_VARARGS, NULL}, {NULL}};
static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tiny", .m_methods = methods, .m_slots = slots};

PyMODINIT_FUNC PyInit_tiny(void) { return PyModuleDef_Init(&definition); }
