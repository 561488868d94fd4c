/* A variant that shows which one it is and when it was opened. The variable STYLE picks how it starts. */
#include <Python.h>

#include <stdio.h>
#include <stdlib.h>

static PyModuleDef definition;

__attribute__((constructor)) static void announce(void) {
    if (getenv("ANNOUNCE")) fprintf(stderr, "opened %s\n", VARIANT);
}

__attribute__((visibility("default"))) int exported_by_the_variant = 1;

static PyObject *variant(PyObject *module, PyObject *unused) { return PyUnicode_FromString(VARIANT); }

static PyObject *has_own_definition(PyObject *module, PyObject *unused) {
    return PyBool_FromLong(PyModule_GetDef(module) == &definition);
}

static PyMethodDef methods[] = {
    {"variant", variant, METH_NOARGS, NULL},
    {"has_own_definition", has_own_definition, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static int execute(PyObject *module) {
    return PyModule_AddIntConstant(module, "saw_target", PyObject_HasAttrString(module, "__msimd_target__"));
}

static PyObject *create_module(PyObject *spec, PyModuleDef *own) {
    PyObject *module = PyModule_New("created");
    if (module && PyModule_AddIntConstant(module, "created", own == &definition) < 0) Py_CLEAR(module);
    return module;
}

static PyObject *create_list(PyObject *spec, PyModuleDef *own) { return PyList_New(0); }

static PyModuleDef_Slot plain_slots[] = {
    {Py_mod_exec, execute},
#ifdef Py_mod_multiple_interpreters
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
#ifdef Py_mod_gil
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};
static PyModuleDef_Slot creating_slots[] = {{Py_mod_create, create_module}, {Py_mod_exec, execute}, {0, NULL}};
static PyModuleDef_Slot list_slots[] = {{Py_mod_create, create_list}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "fast", .m_methods = methods};

PyMODINIT_FUNC INIT(void) {
    const char *style = getenv("STYLE") ? getenv("STYLE") : "multi-phase";
    if (!strcmp(style, "failing")) return PyErr_Format(PyExc_OSError, "%s would not start", VARIANT);
    if (!strcmp(style, "single-phase")) {
        definition.m_size = -1;
        return PyModule_Create(&definition);
    }
    if (!strcmp(style, "rewriting") || (!strcmp(style, "multi-phase") && !definition.m_slots))
        definition.m_slots = plain_slots;
    if (!strcmp(style, "creating")) definition.m_slots = creating_slots;
    if (!strcmp(style, "list")) definition = (PyModuleDef){PyModuleDef_HEAD_INIT, "fast", .m_slots = list_slots};
    return PyModuleDef_Init(&definition);
}
