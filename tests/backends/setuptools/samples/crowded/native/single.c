#include <Python.h>

#include "level.h"

int generated(void), library_level(void), neighbour(void), shared(void);

static PyObject *facts(PyObject *module, PyObject *unused) {
    int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads += 1;
    return Py_BuildValue("{sisisisisisi}", "level", LEVEL, "library", library_level(), "shared", shared(), "generated",
                         generated(), "neighbour", neighbour(), "threads", threads);
}

static PyObject *multiply_add(PyObject *module, PyObject *arguments) {
    double a, b, c;
    return PyArg_ParseTuple(arguments, "ddd", &a, &b, &c) ? PyFloat_FromDouble(a * b + c) : NULL;
}

static PyMethodDef methods[] = {{"facts", facts, METH_NOARGS}, {"multiply_add", multiply_add, METH_VARARGS}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "single", "Single-phase.", -1, methods};

PyMODINIT_FUNC PyInit_single(void) { return PyModule_Create(&definition); }
