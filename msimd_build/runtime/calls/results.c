/* A kernel's results, as Python objects. */
#include "invocation.h"

static PyObject *convert_scalar(msimd_dtype dtype, msimd_word word) {
    switch (msimd_dtypes[dtype].kind) {
    case 'f': return PyFloat_FromDouble(dtype == MSIMD_F32 ? word.f32 : word.f64);
    case 'i': return PyLong_FromLongLong(word.i);
    case 'u': return PyLong_FromUnsignedLongLong(word.u);
    default: return PyBool_FromLong(word.u != 0);
    }
}

static PyObject *convert_array(msimd_invocation *self, const msimd_type *type, const msimd_word *words) {
    bool any_rank = type->rank == MSIMD_ANY_RANK;
    PyObject *owner = msimd_own_block(self->state, msimd_take_block(self->call, words[0].p));
    if (!owner) return NULL;
    int rank = any_rank ? (int)words[2].i : type->rank;
    PyObject *array = msimd_make_ndarray(self->state, owner, type->dtype, rank, any_rank ? words[3].p : &words[1].i);
    Py_DECREF(owner);
    return array;
}

static int word_count(const msimd_type *type) {
    return !msimd_is_array(type) ? 1 : type->rank == MSIMD_ANY_RANK ? 4 : 1 + type->rank;
}

static PyObject *convert_result(msimd_invocation *self, const msimd_type *type, const msimd_word *words) {
    return msimd_is_array(type) ? convert_array(self, type, words) : convert_scalar(type->dtype, *words);
}

/* The position of the first result that is the same array as the one at `own`: after `return a, a`, one object. */
static int first_occurrence(const msimd_type *types, const msimd_word *words, const msimd_word *own) {
    int position = 0;
    for (; !msimd_is_array(&types[position]) || words->p != own->p; position++) words += word_count(&types[position]);
    return position;
}

PyObject *msimd_convert_results(msimd_invocation *self, const msimd_word *words) {
    const msimd_type *types = self->chosen->results;
    int count = self->chosen->result_count;
    if (!self->chosen->returns_tuple) return count ? convert_result(self, types, words) : Py_NewRef(Py_None);

    PyObject *tuple = PyTuple_New(count);
    const msimd_word *own = words;
    for (int i = 0; tuple && i < count; own += word_count(&types[i++])) {
        int first = msimd_is_array(&types[i]) ? first_occurrence(types, words, own) : i;
        PyObject *item = first < i ? Py_NewRef(PyTuple_GetItem(tuple, first)) : convert_result(self, &types[i], own);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}
