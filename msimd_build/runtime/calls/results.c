/* The simplest of a kernel's results, as Python objects. */
#include "invocation.h"

PyObject *msimd_return_none(msimd_invocation *self, const msimd_result *result) {
    (void)self, (void)result;
    Py_RETURN_NONE;
}

PyObject *msimd_return_scalar(msimd_invocation *self, const msimd_result *result) {
    msimd_word word = *self->results++;
    switch (result->dtype) {
    case MSIMD_F16: case MSIMD_BF16: case MSIMD_F32: case MSIMD_F64: return PyFloat_FromDouble(word.f64);
    case MSIMD_C64: case MSIMD_C128: return PyComplex_FromDoubles(word.f64, self->results++->f64);
    case MSIMD_U64: return PyLong_FromUnsignedLongLong(word.u);
    case MSIMD_BOOL: return PyBool_FromLong(word.u != 0);
    default: return PyLong_FromLongLong(word.i);
    }
}

PyObject *msimd_return_tuple(msimd_invocation *self, const msimd_result *result) {
    PyObject *tuple = PyTuple_New(result->count);
    for (int i = 0; tuple && i < result->count; i++) {
        PyObject *item = result->items[i].convert(self, &result->items[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}
