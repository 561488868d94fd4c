/* Single-phase. Tells how each of its parts was compiled. */
#include <Python.h>

int pasted(void), objects(void), hot(void), through_hot(void), neighbour(void), generated(void);
int guarded(void), wide(void);
extern int constructed;

static PyObject *facts(PyObject *module, PyObject *unused) {
    return Py_BuildValue("{sisisisisisisi}", "core", LEVEL, "pasted", pasted(), "objects", objects(), "hot", hot(),
                         "deep", through_hot(), "neighbour", neighbour(), "generated", generated());
}

static PyObject *dispatched(PyObject *module, PyObject *unused) {
    return Py_BuildValue("ii", __builtin_cpu_supports("avx") ? guarded() : 0, __builtin_cpu_supports("avx2") ? wide() : 0);
}

static PyObject *multiply_add(PyObject *module, PyObject *arguments) {
    double a, b, c;
    return PyArg_ParseTuple(arguments, "ddd", &a, &b, &c) ? PyFloat_FromDouble(a * b + c) : NULL;
}

static PyMethodDef methods[] = {
    {"facts", facts, METH_NOARGS, NULL},
    {"dispatched", dispatched, METH_NOARGS, NULL},
    {"multiply_add", multiply_add, METH_VARARGS, NULL},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", GREETING, -1, methods};

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    PyModule_AddIntConstant(module, "constructed", constructed);
    PyModule_AddStringConstant(module, "source", __FILE__);
    return module;
}
