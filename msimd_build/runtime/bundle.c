/* The extension that a package's modules share. glue/bundle.py includes this after msimd_members and msimd_contents.
 * A member's functions are made only when its own module asks for them. */

static PyObject *create_member(PyObject *bundle, PyObject *arguments) {
    (void)bundle;
    Py_ssize_t index;
    PyObject *spec;
    if (!PyArg_ParseTuple(arguments, "nO", &index, &spec)) return NULL;
    if ((size_t)index >= sizeof msimd_members / sizeof *msimd_members)
        return PyErr_Format(PyExc_IndexError, "there is no member %zd", index);
    PyModuleDef *definition = (PyModuleDef *)msimd_module_definition(msimd_members[index]);
    PyObject *member = definition ? PyModule_FromDefAndSpec(definition, spec) : NULL;
    if (member && PyModule_ExecDef(member, definition) < 0) Py_CLEAR(member);
    return member;
}

static int prepare_bundle(PyObject *bundle) {
    static PyMethodDef functions[] = {{"create", create_member, METH_VARARGS, "Makes the member at an index."}, {0}};
    PyObject *contents = PyBytes_FromStringAndSize((const char *)msimd_contents, sizeof msimd_contents);
    int status = PyModule_AddObjectRef(bundle, "marshalled_contents", contents);
    Py_XDECREF(contents);
    return status < 0 ? -1 : PyModule_AddFunctions(bundle, functions);
}

static msimd_kernel no_kernels[1];
static const msimd_constant no_constants[1] = {{0}};
static msimd_module msimd_bundle = {
    .name = "_msimd_kernels",
    .doc = "The compiled kernels of this package's modules.",
    .kernels = no_kernels,
    .constants = no_constants,
    .prepare = prepare_bundle,
};
