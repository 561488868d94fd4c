/* One module in each of the ways that Python 3.15 adds. Its create function is in a nested list of slots. */
#include <Python.h>

static void *expected_token(void);

static PyObject *create(PyObject *spec, PyModuleDef *definition) {
    PyObject *name = PyObject_GetAttrString(spec, "name"), *module = PyModule_NewObject(name);
    Py_DECREF(name);
    PyModule_AddIntConstant(module, "created", 1);
    return module;
}

static PyObject *describe(PyObject *module, PyObject *unused) {
    void *token;
    PyModule_GetToken(module, &token);
#ifdef __SSE4_2__
    return Py_BuildValue("si", "sse4.2", token == expected_token());
#else
    return Py_BuildValue("si", "floor", token == expected_token());
#endif
}

static PyMethodDef methods[] = {{"describe", describe, METH_NOARGS}, {0}};
static PyModuleDef_Slot nested[] = {{Py_mod_create, create}, {0}};
PyABIInfo_VAR(abi);
static PySlot slots[] = {
    PySlot_STATIC_DATA(Py_mod_abi, &abi),
    PySlot_STATIC_DATA(Py_mod_slots, nested),
    {.sl_id = Py_slot_invalid, .sl_flags = PySlot_OPTIONAL},
#ifndef DEFINED
    PySlot_STATIC_DATA(Py_mod_methods, methods),
#endif
    PySlot_END,
};

#ifdef DEFINED
static PyModuleDef_Slot outer[] = {{Py_slot_subslots, slots}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "defined", NULL, 0, methods, outer};
static void *expected_token(void) { return &definition; }
PyMODINIT_FUNC PyInit_defined(void) { return PyModuleDef_Init(&definition); }
#else
static void *expected_token(void) { return slots; }
#endif

#ifdef EXPORTED
PyMODEXPORT_FUNC PyModExport_exported(void) { return slots; }
#endif

#ifdef BOTH
PyMODEXPORT_FUNC PyModExport_both(void) { return slots; }
PyMODINIT_FUNC PyInit_both(void) { return PyErr_Format(PyExc_ImportError, "this module needs Python 3.15"); }
#endif
