/* Refuses subclasses of NumPy's array whose buffer is only part of their value: a kernel would drop the rest. */
#include "steps.h"

/* A subclass that takes over NumPy's arithmetic does so because its numbers mean something else, as with units. */
static bool has_own_arithmetic(PyObject *type, PyObject *ndarray) {
    PyObject *own = PyObject_GetAttrString(type, "__array_ufunc__");
    PyObject *usual = own ? PyObject_GetAttrString(ndarray, "__array_ufunc__") : NULL;
    bool differs = own != usual;
    PyErr_Clear();
    Py_XDECREF(usual);
    Py_XDECREF(own);
    return differs;
}

static bool derives_from(PyObject *type, PyObject *base) {
    return base && PyType_Check(base) && PyType_IsSubtype((PyTypeObject *)type, (PyTypeObject *)base);
}

static const char *examine(PyObject *type) {
    PyObject *masked = if_imported("numpy.ma", "MaskedArray"), *ndarray = if_imported("numpy", "ndarray");
    const char *complaint = NULL;
    if (derives_from(type, masked))
        complaint = "is a masked array, and a kernel would ignore its mask; "
                    "pass its .filled(value) or .compressed(), or pass its .data and its mask as two arrays";
    else if (derives_from(type, ndarray) && has_own_arithmetic(type, ndarray))
        complaint = "has arithmetic of its own (__array_ufunc__), as for units, which a kernel would ignore; "
                    "numpy.asarray() gives its bare numbers";
    Py_XDECREF(ndarray);
    Py_XDECREF(masked);
    return complaint;
}

const char *msimd_lost_meaning(msimd_state *state, PyObject *object) {
    /* Such a class is written in Python, and inherits __index__ from ndarray. Other arguments stop here. */
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (!PyIndex_Check(object) || !(PyType_GetFlags(Py_TYPE(object)) & Py_TPFLAGS_HEAPTYPE)) return NULL;

    msimd_atomic *cell = state->plain_classes, *end = cell + MSIMD_PLAIN_CLASSES;
    for (; cell < end && msimd_cached(cell); cell++)
        if (msimd_cached(cell) == type) return NULL;
    const char *complaint = examine(type);
    if (!complaint && cell < end) msimd_cache(cell, Py_NewRef(type));
    return complaint;
}
