/* Lets a variant that was built on this machine join the table: that of `msimd native`, or of an edited source.
 * Finding it is work with paths and digests, so it is left to a script, which glue/loader_script.py puts together
 * from editable.py and native.py. */
#include <stdlib.h>
#include <string.h>

#include "loader.h"

/* None, or the target, its file, and whether it replaces the loader's own variants. */
static PyObject *run_script(const msimd_loader *loader, msimd_features usable) {
    PyObject *globals = Py_BuildValue("{sO}", "__builtins__", PyEval_GetBuiltins());
    PyObject *code = globals ? Py_CompileString(loader->local_script, "<msimd loader>", Py_file_input) : NULL;
    PyObject *done = code ? PyEval_EvalCode(code, globals, globals) : NULL;
    PyObject *function = done ? PyMapping_GetItemString(globals, "find_for_this_loader") : NULL;
    PyObject *path = function ? msimd_own_path() : NULL;
    PyObject *found = path ? PyObject_CallFunction(function, "OK", path, (unsigned long long)usable) : NULL;
    PyObject *owned[] = {globals, code, done, function, path};
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) Py_XDECREF(owned[i]);
    return found;
}

typedef struct {
    msimd_loader loader;
    msimd_variant variants[]; /* and after them, the first one's two strings */
} extended_loader;

/* One block, which is never freed: the module's attributes are made from it for as long as the process lasts. */
static const msimd_loader *with_variant(const msimd_loader *loader, msimd_variant first, int others) {
    size_t target_size = strlen(first.target) + 1, file_size = strlen(first.file) + 1;
    extended_loader *copy = malloc(sizeof *copy + (size_t)(1 + others) * sizeof first + target_size + file_size);
    if (!copy) {
        PyErr_NoMemory();
        return NULL;
    }
    msimd_variant *variants = copy->variants;
    char *text = (char *)(variants + 1 + others);
    first.target = memcpy(text, first.target, target_size);
    first.file = memcpy(text + target_size, first.file, file_size);
    variants[0] = first;
    memcpy(variants + 1, loader->variants, (size_t)others * sizeof first);
    copy->loader = *loader;
    copy->loader.variants = variants;
    copy->loader.variant_count = 1 + others;
    return &copy->loader;
}

static const msimd_loader *msimd_with_local_variant(const msimd_loader *loader) {
    if (!loader->local_script) return loader;
    msimd_probe probe = {0};
    msimd_read_cpu(loader->architecture, &probe);
    msimd_variant variant = {.needs = msimd_usable(loader->architecture, &probe)};
    PyObject *found = run_script(loader, variant.needs), *file = NULL;
    int replaces;
    const msimd_loader *result = found == Py_None ? loader : NULL;
    if (found && !result && PyArg_ParseTuple(found, "sO&p", &variant.target, PyUnicode_FSConverter, &file, &replaces)) {
        variant.file = PyBytes_AsString(file);
        result = with_variant(loader, variant, replaces ? 0 : loader->variant_count);
        Py_DECREF(file);
    }
    Py_XDECREF(found);
    return result;
}
