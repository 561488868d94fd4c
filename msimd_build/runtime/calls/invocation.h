/* One call from Python, and the steps that invoke.c takes it through. A step that fails sets a Python exception. */
#ifndef MSIMD_INVOCATION_H
#define MSIMD_INVOCATION_H

#include "module.h"

#include "call.h"
#include "view.h"

MSIMD_BEGIN_PRIVATE

/* Each interpreter has its own. The atomic cells hold references, and are filled at first need. */
typedef struct {
    PyObject *block_type;
    msimd_atomic ndarray;           /* numpy.ndarray, to make results */
    msimd_atomic familiar_ndarray;  /* the same, if we know its fields; None if we do not */
    msimd_atomic dtypes[MSIMD_NO_DTYPE];
} msimd_state;

static inline PyObject *msimd_cached(msimd_atomic *cell) { return (PyObject *)(intptr_t)msimd_load(cell); }

/* Steals `object`, which may be NULL, and lends whichever object reached the cell first. */
static inline PyObject *msimd_cache(msimd_atomic *cell, PyObject *object) {
    if (!object) return NULL;
    if (!msimd_replace(cell, 0, (intptr_t)object)) Py_DECREF(object);
    return msimd_cached(cell);
}

typedef struct {
    PyObject *object;  /* NULL for a default */
    msimd_dtype dtype; /* an array's, or a NumPy scalar's */
    msimd_number number;
    /* For an array: */
    bool is_read_only;
    void *copy;       /* the dense copy that the kernel sees, if it needs one */
    Py_buffer buffer; /* held if its `obj` is set */
    msimd_view view;
} msimd_argument;

typedef struct {
    msimd_state *state;
    const msimd_kernel *kernel;
    const msimd_specialisation *chosen;
    msimd_argument *arguments;
    msimd_call *call;
} msimd_invocation;

/* signature.c */
bool msimd_bind(msimd_invocation *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords);
bool msimd_choose_specialisation(msimd_invocation *self);

/* scalars.c */
bool msimd_read_scalar(msimd_invocation *self, int position);
bool msimd_pass_scalar(msimd_invocation *self, int position, msimd_word *word);
int msimd_scalar_affinity(const msimd_argument *argument, msimd_dtype dtype); /* negative if it does not fit */

/* arrays.c */
bool msimd_read_array(msimd_invocation *self, int position);
bool msimd_check_outputs(msimd_invocation *self);
msimd_word *msimd_pass_array(msimd_invocation *self, int position, msimd_word *words); /* NULL: the call has failed */

/* ndarray.c */
bool msimd_read_ndarray(msimd_state *state, msimd_argument *argument); /* false if it is not one; never raises */
void msimd_learn_ndarray(msimd_state *state, PyObject *object);
PyObject *msimd_make_block_type(void);
PyObject *msimd_own_block(msimd_state *state, msimd_block *block);
PyObject *msimd_make_ndarray(msimd_state *state, PyObject *owner, msimd_dtype dtype, int rank, const int64_t *extents);

/* results.c */
PyObject *msimd_convert_results(msimd_invocation *self, const msimd_word *words);

/* errors.c: each returns false. */
bool msimd_reject(msimd_invocation *self, int position, PyObject *exception, const char *format, ...);
bool msimd_reject_array(msimd_invocation *self, int position, bool is_array);
bool msimd_raise_failure(const msimd_failure *failure);

static inline bool msimd_is_array(const msimd_type *type) { return type->rank != MSIMD_SCALAR; }

/* Whether an array argument has the type, or a scalar argument is meant for one. */
static inline bool msimd_suits(const msimd_argument *argument, const msimd_type *type) {
    return !msimd_is_array(type) ||
           (argument->dtype == type->dtype && (type->rank == MSIMD_ANY_RANK || type->rank == argument->view.rank));
}

/* Whether the arrays among the first `count` arguments have the types that a specialisation takes. */
static inline bool msimd_takes_arrays(const msimd_invocation *self, const msimd_specialisation *candidate, int count) {
    for (int i = 0; i < count; i++)
        if (!msimd_suits(&self->arguments[i], &candidate->parameters[i])) return false;
    return true;
}

MSIMD_END_PRIVATE
#endif
