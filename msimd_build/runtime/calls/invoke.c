/* The path of a call: bind, read, choose, pass, run, convert. */
#include "invocation.h"

enum {
    VALUES_ON_STACK = 12,
    WORDS_PER_VALUE = 6, /* an Array3D's */
};

void msimd_detach(msimd_call *call) {
    if (!call->on_worker && !call->caller->detached) call->caller->detached = PyEval_SaveThread();
}

static bool read_arguments(msimd_invocation *self) {
    const msimd_type *types = self->kernel->specialisations->parameters;
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (!(msimd_is_array(&types[i]) ? msimd_read_array(self, i) : msimd_read_scalar(self, i))) return false;
    return true;
}

/* Scalars go first, since they may raise, and copying an array may release the GIL. */
static bool convert_scalars(msimd_invocation *self) {
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (!msimd_is_array(&self->chosen->parameters[i]) &&
            !msimd_pass_scalar(self, i, &self->arguments[i].number.value))
            return false;
    return true;
}

static bool run(msimd_invocation *self, msimd_word *words, msimd_word *results) {
    const msimd_type *types = self->chosen->parameters;
    int count = self->kernel->parameter_count;
    msimd_word *next = words;
    for (int i = 0; i < count; i++) {
        if (!msimd_is_array(&types[i])) *next++ = self->arguments[i].number.value;
        else if (!(next = msimd_pass_array(self, i, next))) return false;
    }
    bool succeeded = self->chosen->entry(self->call, words, results) == 0;
    for (int i = 0; i < count; i++)
        if (types[i].is_output && self->arguments[i].copy)
            msimd_unpack(&self->arguments[i].view, self->arguments[i].copy);
    return succeeded;
}

static PyObject *run_and_convert(msimd_invocation *self, msimd_word *words) {
    msimd_word *results = words + WORDS_PER_VALUE * self->kernel->parameter_count;
    msimd_caller *caller = self->call->caller;
    bool succeeded = run(self, words, results);
    if (caller->detached) PyEval_RestoreThread(caller->detached);
    if (msimd_load(&caller->interrupted)) return NULL;
    if (succeeded) return msimd_convert_results(self, results);
    msimd_raise_failure(&self->call->failure);
    return NULL;
}

static PyObject *invoke(msimd_invocation *self, msimd_word *words, PyObject *const *values, Py_ssize_t count,
                        PyObject *keywords) {
    msimd_argument *arguments = self->arguments, *end = arguments + self->kernel->parameter_count;
    for (msimd_argument *argument = arguments; argument < end; argument++)
        argument->object = argument->buffer.obj = NULL;

    bool ready = msimd_bind(self, values, count, keywords) && read_arguments(self) &&
                 msimd_choose_specialisation(self) && convert_scalars(self) && msimd_check_outputs(self);
    PyObject *result = ready ? run_and_convert(self, words) : NULL;

    if (self->call->blocks) msimd_free_blocks(self->call);
    for (msimd_argument *argument = arguments; argument < end; argument++)
        if (argument->buffer.obj) PyBuffer_Release(&argument->buffer);
    return result;
}

PyObject *msimd_invoke(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keywords,
                       const msimd_kernel *kernel) {
    msimd_argument arguments[VALUES_ON_STACK];
    msimd_word words[VALUES_ON_STACK * WORDS_PER_VALUE];
    msimd_caller caller = {0};
    msimd_call call = {.caller = &caller};
    msimd_invocation self = {PyModule_GetState(module), kernel, NULL, arguments, &call};
    size_t value_count = (size_t)kernel->parameter_count + (size_t)kernel->specialisations->result_count;
    if (value_count <= VALUES_ON_STACK) return invoke(&self, words, values, count, keywords);

    self.arguments = PyMem_Malloc(value_count * (sizeof(msimd_argument) + WORDS_PER_VALUE * sizeof(msimd_word)));
    if (!self.arguments) return PyErr_NoMemory();
    PyObject *result = invoke(&self, (msimd_word *)(self.arguments + value_count), values, count, keywords);
    PyMem_Free(self.arguments);
    return result;
}
