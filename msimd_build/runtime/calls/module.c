/* Makes a module from the tables in module.h. */
#include "invocation.h"

#include "../interrupts/interrupts.h"

/* Steals `value`, which may be NULL. */
static int add(PyObject *module, const char *name, PyObject *value) {
    int status = PyModule_AddObjectRef(module, name, value);
    Py_XDECREF(value);
    return status;
}

static int copy_attribute(PyObject *to, PyObject *from, const char *name) {
    PyObject *value = PyObject_GetAttrString(from, name);
    int status = value ? PyObject_SetAttrString(to, name, value) : -1;
    Py_XDECREF(value);
    return status;
}

static PyObject *make_stand_in(const char *source, PyObject *builtin) {
    static const char *const identity[] = {"__name__", "__qualname__", "__module__", "__doc__"};
    PyObject *globals = Py_BuildValue("{sO}", "__builtins__", PyEval_GetBuiltins());
    PyObject *code = globals ? Py_CompileString(source, "<kernel>", Py_eval_input) : NULL;
    PyObject *factory = code ? PyEval_EvalCode(code, globals, globals) : NULL;
    PyObject *function = factory ? PyObject_CallFunctionObjArgs(factory, builtin, NULL) : NULL;
    for (size_t i = 0; function && i < sizeof identity / sizeof *identity; i++)
        if (copy_attribute(function, builtin, identity[i]) < 0) Py_CLEAR(function);
    Py_XDECREF(factory);
    Py_XDECREF(code);
    Py_XDECREF(globals);
    return function;
}

static PyObject *make_function(PyObject *module, msimd_kernel *kernel) {
    PyObject *module_name = PyModule_GetNameObject(module);
    PyObject *builtin = module_name ? PyCFunction_NewEx(&kernel->method, module, module_name) : NULL;
    Py_XDECREF(module_name);
    if (!builtin || !kernel->stand_in) return builtin;
    PyObject *function = make_stand_in(kernel->stand_in, builtin);
    Py_DECREF(builtin);
    return function;
}

PyObject *msimd_make_number(const msimd_number *number) {
    switch (number->kind) {
    case MSIMD_TRUTH: return PyBool_FromLong(number->value.i != 0);
    case MSIMD_SIGNED: return PyLong_FromLongLong(number->value.i);
    case MSIMD_UNSIGNED: return PyLong_FromUnsignedLongLong(number->value.u);
    case MSIMD_COMPLEX: return PyComplex_FromDoubles(number->value.f64, number->imaginary.f64);
    default: return PyFloat_FromDouble(number->value.f64);
    }
}

static PyObject *make_constant(const msimd_constant *constant) {
    return constant->digits ? PyLong_FromString(constant->digits, NULL, 0) : msimd_make_number(&constant->number);
}

static PyObject *make_names(const char *const *names) {
    PyObject *list = PyList_New(0);
    for (; list && *names; names++) {
        PyObject *name = PyUnicode_FromString(*names);
        if (!name || PyList_Append(list, name) < 0) Py_CLEAR(list);
        Py_XDECREF(name);
    }
    return list;
}

static int fill_module(PyObject *module) {
    const msimd_module *table = msimd_table_of(module);
    msimd_find_main_thread();
    if (table->add_ufuncs && table->add_ufuncs(module) < 0) return -1;
    for (msimd_kernel *kernel = table->kernels; kernel->method.ml_name; kernel++)
        if (add(module, kernel->method.ml_name, make_function(module, kernel)) < 0) return -1;
    for (const msimd_constant *constant = table->constants; constant->name; constant++)
        if (add(module, constant->name, make_constant(constant)) < 0) return -1;
    if (table->exported && add(module, "__all__", make_names(table->exported)) < 0) return -1;
    if (msimd_protect_constants(module) < 0) return -1;
    return table->prepare ? table->prepare(module) : 0;
}

/* A class of the user's may refer back to the module. */
static int visit_state(PyObject *module, visitproc visit, void *arg) {
    msimd_state *state = PyModule_GetState(module);
    for (int i = 0; i < MSIMD_PLAIN_CLASSES; i++) Py_VISIT(msimd_cached(&state->plain_classes[i]));
    return 0;
}

static void free_state(void *module) {
    msimd_state *state = PyModule_GetState(module);
    Py_XDECREF(msimd_cached(&state->memory_type));
    Py_XDECREF(msimd_cached(&state->ndarray));
    Py_XDECREF(msimd_cached(&state->familiar_ndarray));
    for (int dtype = 0; dtype < MSIMD_NO_DTYPE; dtype++) Py_XDECREF(msimd_cached(&state->dtypes[dtype]));
    for (int i = 0; i < MSIMD_PLAIN_CLASSES; i++) Py_XDECREF(msimd_cached(&state->plain_classes[i]));
}

PyObject *msimd_module_definition(msimd_module *table) {
    /* Py_mod_multiple_interpreters and its value, which the limited API of 3.11 does not name, and 3.11 rejects. */
    enum { MULTIPLE_INTERPRETERS = 3, EACH_WITH_ITS_OWN_GIL = 2 };
    static PyModuleDef_Slot slots[] = {
        {MULTIPLE_INTERPRETERS, (void *)EACH_WITH_ITS_OWN_GIL},
#ifdef Py_GIL_DISABLED
        {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
        {Py_mod_exec, (void *)fill_module},
        {0, NULL},
    };
    if (!table->definition.m_slots) /* only once, since the loader adds a slot of its own */
        table->definition = (PyModuleDef){
            PyModuleDef_HEAD_INIT,
            .m_name = table->name,
            .m_doc = table->doc,
            .m_size = sizeof(msimd_state),
            .m_slots = Py_Version >= 0x030C0000 ? slots : slots + 1,
            .m_traverse = visit_state,
            .m_free = free_state,
        };
    return PyModuleDef_Init(&table->definition);
}
