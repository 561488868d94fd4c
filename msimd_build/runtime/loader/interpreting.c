/* With MSIMD_INTERPRET, a kernel module's source runs in place of a variant. */
#include <string.h>

#include "loader.h"

static const char RUNNER[] = "msimd_build.integrations.interpreting";

static int msimd_is_interpreting(const msimd_loader *loader) {
    if (!loader->source) return 0;
    PyObject *setting = msimd_environment("MSIMD_INTERPRET");
    if (!setting) return -1;
    const char *text = PyBytes_AsString(setting);
    bool is_on = *text && strcmp(text, "0") != 0;
    Py_DECREF(setting);
    if (!is_on) return 0;
    PyObject *runner = PyImport_ImportModule(RUNNER);
    Py_XDECREF(runner);
    if (runner || !PyErr_ExceptionMatches(PyExc_ImportError)) return runner ? 1 : -1;
    PyErr_Clear();
    PySys_WriteStderr("msimd: MSIMD_INTERPRET is ignored, since msimd-build is not installed\n");
    return 0;
}

static const char *source_to_run;

static int run_source(PyObject *module) {
    PyObject *runner = PyImport_ImportModule(RUNNER);
    PyObject *done = runner ? PyObject_CallMethod(runner, "run_source_v1", "Os", module, source_to_run) : NULL;
    Py_XDECREF(runner);
    Py_XDECREF(done);
    return done ? 0 : -1;
}

static PyObject *msimd_interpreted_module(const msimd_loader *loader) {
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)run_source}, {0, NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "interpreted", .m_slots = slots};
    source_to_run = loader->source;
    return PyModuleDef_Init(&definition);
}
