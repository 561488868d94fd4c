/* An ordinary extension module, which knows nothing of msimd-build. */
#include <Python.h>

#include "hamming.h"

static PyObject *distance(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer a, b;
    if (!PyArg_ParseTuple(arguments, "y*y*", &a, &b)) return NULL;
    PyObject *result = a.len == b.len ? PyLong_FromSize_t(hamming(a.buf, b.buf, (size_t)a.len))
                                      : PyErr_Format(PyExc_ValueError, "the fingerprints differ in length");
    PyBuffer_Release(&a);
    PyBuffer_Release(&b);
    return result;
}

static PyMethodDef methods[] = {
    {"distance", distance, METH_VARARGS, "The number of bits in which two fingerprints differ."},
    {NULL, NULL, 0, NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_core", .m_methods = methods};

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
