/* The path of a call: bind, read, choose, pass, run, convert. */
#include "steps.h"

enum { ARGUMENTS_ON_STACK = 12, WORDS_ON_STACK = 14 * MSIMD_ARRAY_WORDS };

void msimd_detach(msimd_call *call) {
    if (!call->on_worker && !call->caller->detached) call->caller->detached = PyEval_SaveThread();
}

static bool read_arguments(msimd_invocation *self) {
    const msimd_type *types = self->kernel->specialisations->parameters;
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (!(msimd_is_array(&types[i]) ? msimd_read_array(self, i) : read_scalar(self, i))) return false;
    return true;
}

/* Scalars go first, since they may raise, and copying an array may release the GIL. */
static bool convert_scalars(msimd_invocation *self) {
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (!msimd_is_array(&self->chosen->parameters[i]) && !pass_scalar(self, i)) return false;
    return true;
}

/* Returns the word after the last, or NULL if the call has failed. */
static msimd_word *pass_arguments(msimd_invocation *self, msimd_word *next) {
    const msimd_type *types = self->chosen->parameters;
    for (int i = 0, count = self->kernel->parameter_count; i < count; i++) {
        if (msimd_is_array(&types[i])) {
            if (!pass_array(self, i, (msimd_array *)next)) return NULL;
            next += MSIMD_ARRAY_WORDS;
        } else {
            *next++ = self->arguments[i].number.value;
            if (types[i].dtype >= MSIMD_C64) *next++ = self->arguments[i].number.imaginary;
        }
    }
    return next;
}

static bool run(msimd_invocation *self, msimd_word *words) {
    int32_t status;
    do {
        msimd_word *results = pass_arguments(self, words);
        if (!results) return false;
        status = self->chosen->entry(self->call, words, results);
        self->results = results;
    } while ((self->wants_copies = status == MSIMD_WANTS_COPIES));
    for (int i = 0; self->call->blocks && i < self->kernel->parameter_count; i++)
        if (self->chosen->parameters[i].is_output && self->arguments[i].copy)
            msimd_unpack(&self->arguments[i].view, self->arguments[i].copy);
    return status == 0;
}

static PyObject *run_and_convert(msimd_invocation *self, msimd_word *words) {
    msimd_caller *caller = self->call->caller;
    bool succeeded = run(self, words);
    if (caller->detached) PyEval_RestoreThread(caller->detached);
    if (msimd_load(&caller->interrupted)) return NULL;
    if (succeeded) return self->chosen->result->convert(self, self->chosen->result);
    msimd_raise_failure(&self->call->failure);
    return NULL;
}

/* `bound` has a place for each parameter. */
static PyObject *invoke(msimd_invocation *self, msimd_word *words, PyObject *const *bound) {
    const msimd_kernel *kernel = self->kernel;
    msimd_argument *arguments = self->arguments, *end = arguments + kernel->parameter_count;
    for (msimd_argument *argument = arguments; argument < end; argument++) {
        argument->object = *bound++;
        argument->keeper = argument->buffer.obj = NULL;
    }
    bool ready = read_arguments(self) &&
                 (kernel->casting ? kernel->casting->choose_specialisation(self) : choose_specialisation(self)) &&
                 convert_scalars(self) && (!self->chosen->has_outputs || check_outputs(self)) &&
                 (!self->chosen->relies_on_order || check_orders(self));
    PyObject *result = ready ? run_and_convert(self, words) : NULL;

    if (self->call->blocks) msimd_free_blocks(self->call);
    for (msimd_argument *argument = arguments; argument < end; argument++) {
        if (argument->buffer.obj) PyBuffer_Release(&argument->buffer);
        Py_XDECREF(argument->keeper);
    }
    return result;
}

PyObject *msimd_invoke(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keywords,
                       const msimd_kernel *kernel) {
    msimd_argument arguments[ARGUMENTS_ON_STACK];
    msimd_word words_on_stack[WORDS_ON_STACK], *words = words_on_stack;
    PyObject *bound_on_stack[ARGUMENTS_ON_STACK], **bound = bound_on_stack;
    msimd_caller caller = {0};
    msimd_call call;
    msimd_start_call(&call, &caller, false);
    msimd_invocation self = {module, PyModule_GetState(module), kernel, NULL, arguments, &call, false, NULL, NULL};

    size_t parameter_count = (size_t)kernel->parameter_count, word_count = (size_t)kernel->word_count;
    if (parameter_count > ARGUMENTS_ON_STACK || word_count > WORDS_ON_STACK) {
        size_t bytes = parameter_count * (sizeof *arguments + sizeof *bound) + word_count * sizeof *words;
        if (!(self.arguments = PyMem_Malloc(bytes))) return PyErr_NoMemory();
        words = (msimd_word *)(self.arguments + parameter_count);
        bound = (PyObject **)(words + word_count);
    }
    bool is_bound = !keywords && count == kernel->parameter_count && count == kernel->positional_count;
    bool binds = is_bound || msimd_bind(kernel, bound, values, count, keywords);
    PyObject *result = binds ? invoke(&self, words, is_bound ? values : bound) : NULL;
    if (self.arguments != arguments) PyMem_Free(self.arguments);
    return result;
}
