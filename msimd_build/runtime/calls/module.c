/* Makes a module from the tables in module.h. */
#include "invocation.h"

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

static PyObject *make_constant(const msimd_constant *constant) {
    msimd_word value = constant->number.value;
    switch (constant->number.kind) {
    case MSIMD_TRUTH: return PyBool_FromLong(value.i != 0);
    case MSIMD_SIGNED: return PyLong_FromLongLong(value.i);
    case MSIMD_UNSIGNED: return PyLong_FromUnsignedLongLong(value.u);
    case MSIMD_HUGE: return PyLong_FromString(constant->digits, NULL, 0);
    default: return PyFloat_FromDouble(value.f64);
    }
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
    const msimd_module *table = &msimd_this_module;
    msimd_state *state = PyModule_GetState(module);
    if (!(state->block_type = msimd_make_block_type())) return -1;
    for (msimd_kernel *kernel = table->kernels; kernel->method.ml_name; kernel++)
        if (add(module, kernel->method.ml_name, make_function(module, kernel)) < 0) return -1;
    for (const msimd_constant *constant = table->constants; constant->name; constant++)
        if (add(module, constant->name, make_constant(constant)) < 0) return -1;
    if (table->exported && add(module, "__all__", make_names(table->exported)) < 0) return -1;
    return table->prepare_threads ? table->prepare_threads() : 0;
}

/* Nothing in the state refers back to the module, so the garbage collector need not see it. */
static void free_state(void *module) {
    msimd_state *state = PyModule_GetState(module);
    Py_XDECREF(state->block_type);
    Py_XDECREF(msimd_cached(&state->ndarray));
    Py_XDECREF(msimd_cached(&state->familiar_ndarray));
    for (int dtype = 0; dtype < MSIMD_NO_DTYPE; dtype++) Py_XDECREF(msimd_cached(&state->dtypes[dtype]));
}

PyObject *msimd_module_definition(void) {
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
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_size = sizeof(msimd_state), .m_free = free_state};
    if (!definition.m_slots) { /* only once, since the loader adds a slot of its own */
        definition.m_name = msimd_this_module.name;
        definition.m_doc = msimd_this_module.doc;
        definition.m_slots = Py_Version >= 0x030C0000 ? slots : slots + 1;
    }
    return PyModuleDef_Init(&definition);
}
