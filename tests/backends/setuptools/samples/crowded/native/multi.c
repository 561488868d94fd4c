#define Py_LIMITED_API 0x030B0000
#include <Python.h>

int shared(void);

static int execute(PyObject *module) {
    PyObject *error = PyErr_NewException("crowd.multi.Error", NULL, NULL);
    int failed = PyModule_AddObjectRef(module, "Error", error) || PyModule_AddIntConstant(module, "shared", shared());
    Py_XDECREF(error);
    return -failed;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "multi", "Multi-phase.", 0, NULL, slots};

PyMODINIT_FUNC PyInit_multi(void) { return PyModuleDef_Init(&definition); }
