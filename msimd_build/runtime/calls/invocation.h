/* One call from Python, and the steps that the runtime's optional parts share. One that fails sets an exception. */
#ifndef MSIMD_INVOCATION_H
#define MSIMD_INVOCATION_H

#include "module.h"

#include "call.h"
#include "view.h"

MSIMD_BEGIN_PRIVATE

enum { MSIMD_PLAIN_CLASSES = 8 };

/* Each interpreter has its own. The atomic cells hold references, and are filled at first need. */
typedef struct {
    msimd_atomic memory_type;       /* that of a returned array's base */
    msimd_atomic ndarray;           /* numpy.ndarray, to make results */
    msimd_atomic familiar_ndarray;  /* the same, if we know its fields; None if we do not */
    msimd_atomic dtypes[MSIMD_NO_DTYPE];
    msimd_atomic plain_classes[MSIMD_PLAIN_CLASSES]; /* the first that msimd_lost_meaning found harmless */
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
    PyObject *keeper; /* a reference, or NULL: a DLPack capsule, or an array that was made from the object */
    Py_buffer buffer; /* held if its `obj` is set */
    msimd_view view;
} msimd_argument;

struct msimd_invocation {
    PyObject *module;
    msimd_state *state;
    const msimd_kernel *kernel;
    const msimd_specialisation *chosen;
    msimd_argument *arguments;
    msimd_call *call;
    bool wants_copies;           /* of the strided arrays, as the kernel has said */
    const msimd_word *results;   /* those that are still to be converted */
    struct msimd_owners *owners; /* of the memory of the arrays among them */
};

/* signature.c. A place in `bound` is left NULL for a default. */
bool msimd_bind(const msimd_kernel *kernel, PyObject **bound, PyObject *const *values, Py_ssize_t count,
                PyObject *keywords);
int msimd_scalars_affinity(const msimd_invocation *self, const msimd_specialisation *candidate); /* negative: no fit */

/* scalars.c */
char msimd_kind_of_number(msimd_state *state, PyObject *object, msimd_dtype *dtype); /* a dtype's letter, or 0 */

/* arrays.c */
bool msimd_read_array(msimd_invocation *self, int position);
void msimd_describe_array(const msimd_view *view, void *copy, bool is_any_rank, msimd_array *array);

/* subclasses.c */
const char *msimd_lost_meaning(msimd_state *state, PyObject *object); /* why its buffer will not do, or NULL */

/* ndarray.c */
bool msimd_read_ndarray(msimd_state *state, msimd_argument *argument); /* false if it is not one; never raises */

/* module.c */
PyObject *msimd_make_number(const msimd_number *number);

/* errors.c: each bool is false. */
bool msimd_reject(msimd_invocation *self, int position, PyObject *exception, const char *format, ...);
bool msimd_reject_array(msimd_invocation *self, int position, bool is_array);
bool msimd_raise_failure(const msimd_failure *failure);
PyObject *msimd_take_exception(void); /* the pending one, or NULL */

/* messages.c */
PyObject *msimd_format(const char *message, const msimd_word *values);

static inline bool msimd_is_array(const msimd_type *type) { return type->rank != MSIMD_SCALAR; }

/* Whether the two may be one view. */
static inline bool msimd_runs_in_place(const msimd_specialisation *chosen, int input, int output) {
    for (int i = 0; i < chosen->in_place_count; i++)
        if (chosen->in_place[i].input == input && chosen->in_place[i].output == output) return true;
    return false;
}

static inline bool msimd_is_sequence(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
}

/* Completes a view whose `data`, axes and byte order are set. */
static inline void msimd_measure_as(msimd_view *view, msimd_dtype dtype) {
    view->item_size = msimd_dtypes[dtype].size;
    view->is_complex = dtype >= MSIMD_C64;
    view->swapped &= view->item_size > 1;
    msimd_measure(view);
}

static inline bool msimd_has_rank(const msimd_argument *argument, const msimd_type *type) {
    return type->rank == argument->view.rank || type->rank == MSIMD_ANY_RANK;
}

/* Whether an array argument has the type, or a scalar argument is meant for one. */
static inline bool msimd_suits(const msimd_argument *argument, const msimd_type *type) {
    return !msimd_is_array(type) || (argument->dtype == type->dtype && msimd_has_rank(argument, type));
}

/* Whether the arrays among the first `count` arguments have the types that a specialisation takes. */
static inline bool msimd_takes_arrays(const msimd_invocation *self, const msimd_specialisation *candidate, int count) {
    for (int i = 0; i < count; i++)
        if (!msimd_suits(&self->arguments[i], &candidate->parameters[i])) return false;
    return true;
}

MSIMD_END_PRIVATE
#endif
