/* Refuses to rebind a name that has been compiled into the module's kernels, which would go on with the old value. */
#include "invocation.h"

static bool is_compiled_in(PyObject *module, PyObject *name) {
    for (const char *const *each = msimd_table_of(module)->compiled_in; *each; each++) {
        PyObject *text = PyUnicode_FromString(*each);
        bool is_same = text && PyUnicode_Check(name) && PyUnicode_Compare(name, text) == 0;
        Py_XDECREF(text);
        if (is_same) return true;
    }
    return false;
}

static int set_unless_compiled_in(PyObject *module, PyObject *name, PyObject *value) {
    if (value && is_compiled_in(module, name) && PyDict_GetItemWithError(PyModule_GetDict(module), name) != value)
        PyErr_Format(PyExc_AttributeError,
                     "%s.%U is compiled into the module's kernels, so assigning to it would change nothing: "
                     "make it a parameter, or edit the file and build the module again",
                     msimd_table_of(module)->name, name);
    return PyErr_Occurred() ? -1 : PyObject_GenericSetAttr(module, name, value);
}

/* cloudpickle does this for a module, but not for a subclass. */
static PyObject *reduce_to_import(PyObject *module, PyObject *unused) {
    (void)unused;
    PyObject *importlib = PyImport_ImportModule("importlib");
    PyObject *function = importlib ? PyObject_GetAttrString(importlib, "import_module") : NULL;
    PyObject *result = function ? Py_BuildValue("O(N)", function, PyModule_GetNameObject(module)) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(importlib);
    return result;
}

/* Only a subclass sees assignments. Python reads its attributes a little more slowly, so it is used only if needed. */
int msimd_protect_constants(PyObject *module) {
    static PyMethodDef methods[] = {{"__reduce__", reduce_to_import, METH_NOARGS, NULL}, {0}};
    static PyType_Slot slots[] = {{Py_tp_setattro, (void *)set_unless_compiled_in}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"msimd.CompiledModule", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    if (!msimd_table_of(module)->compiled_in) return 0;
    PyObject *type = PyType_FromSpecWithBases(&spec, (PyObject *)&PyModule_Type);
    int status = type ? PyObject_SetAttrString(module, "__class__", type) : -1;
    Py_XDECREF(type);
    return status;
}
