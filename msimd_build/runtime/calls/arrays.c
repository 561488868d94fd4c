/* Array arguments: from any buffer to the layout that kernel_abi.h promises, with a copy only where one is needed. */
#include "invocation.h"

enum { BYTES_COPIED_WITH_GIL = 64 << 10 };

static bool read_buffer(msimd_argument *argument) {
    Py_buffer *buffer = &argument->buffer;
    msimd_view *view = &argument->view;
    if (PyObject_GetBuffer(argument->object, buffer, PyBUF_RECORDS_RO) < 0) {
        buffer->obj = NULL;
        return false;
    }
    if (buffer->ndim > MSIMD_MAX_RANK) return false;
    argument->dtype = msimd_dtype_of_kind(msimd_parse_format(buffer->format, &view->swapped), buffer->itemsize);
    argument->is_read_only = buffer->readonly;
    view->data = buffer->buf;
    view->rank = buffer->ndim;
    int64_t dense_stride = buffer->itemsize; /* ctypes gives no strides, even when asked. */
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->extents[axis] = buffer->shape[axis];
        view->strides[axis] = buffer->strides ? buffer->strides[axis] : dense_stride;
        if (!buffer->strides) dense_stride *= buffer->shape[axis];
    }
    return true;
}

bool msimd_read_array(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    if (!msimd_read_ndarray(self->state, argument)) {
        if (!read_buffer(argument)) return msimd_reject_array(self, position, false);
        msimd_learn_ndarray(self->state, argument->object);
    }
    argument->copy = NULL;
    if (argument->dtype == MSIMD_NO_DTYPE) return true; /* No specialisation will be found for it. */
    argument->view.item_size = msimd_dtypes[argument->dtype].size;
    argument->view.swapped &= argument->view.item_size > 1;
    msimd_measure(&argument->view);
    return true;
}

static bool check_disjoint(msimd_invocation *self, int position, int other) {
    const msimd_view *view = &self->arguments[position].view, *other_view = &self->arguments[other].view;
    switch (other == position ? msimd_overlap_within(view) : msimd_overlap_between(view, other_view)) {
    case MSIMD_DISJOINT: return true;
    case MSIMD_NO_MEMORY_TO_TELL: PyErr_NoMemory(); return false;
    case MSIMD_OVERLAPPING: break;
    }
    if (other == position)
        return msimd_reject(self, position, PyExc_ValueError,
                            "is written to, so its elements must not overlap each other, but they do; pass a copy");
    return msimd_reject(self, position, PyExc_ValueError,
                        "overlaps argument '%s', and both are written to; pass separate arrays",
                        self->kernel->parameters[other].name);
}

bool msimd_check_outputs(msimd_invocation *self) {
    const msimd_type *types = self->chosen->parameters;
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        if (!types[i].is_output) continue;
        if (self->arguments[i].is_read_only)
            return msimd_reject(self, i, PyExc_ValueError, "must be a writable array, but it is read-only");
        for (int other = i; other >= 0; other--)
            if (types[other].is_output && !check_disjoint(self, i, other)) return false;
    }
    return true;
}

static bool layout_suits(const msimd_invocation *self, int position) {
    const msimd_view *view = &self->arguments[position].view;
    const msimd_type *type = &self->chosen->parameters[position];
    return view->is_dense || (view->has_dense_rows && !type->needs_dense && type->rank != MSIMD_ANY_RANK);
}

static bool runs_in_place(const msimd_invocation *self, int input, int output) {
    const msimd_specialisation *chosen = self->chosen;
    for (int i = 0; i < chosen->in_place_count; i++)
        if (chosen->in_place[i].input == input && chosen->in_place[i].output == output)
            return msimd_same_view(&self->arguments[input].view, &self->arguments[output].view);
    return false;
}

/* An output that is itself copied harms no input, since it is written back only after the kernel. */
static bool would_be_overwritten(const msimd_invocation *self, int input) {
    const msimd_type *types = self->chosen->parameters;
    if (types[input].is_output) return false;
    for (int output = 0; output < self->kernel->parameter_count; output++)
        if (types[output].is_output && layout_suits(self, output) && !runs_in_place(self, input, output) &&
            msimd_overlap_between(&self->arguments[output].view, &self->arguments[input].view) != MSIMD_DISJOINT)
            return true;
    return false;
}

static bool make_copy(msimd_call *call, msimd_argument *argument) {
    const msimd_view *view = &argument->view;
    int64_t bytes = view->size <= INT64_MAX / view->item_size ? view->size * view->item_size : -1;
    if (bytes > BYTES_COPIED_WITH_GIL) msimd_detach(call);
    argument->copy = msimd_allocate(call, NULL, bytes, false);
    if (argument->copy) msimd_pack(view, argument->copy);
    return argument->copy != NULL;
}

msimd_word *msimd_pass_array(msimd_invocation *self, int position, msimd_word *words) {
    msimd_argument *argument = &self->arguments[position];
    msimd_view *view = &argument->view;
    if ((!layout_suits(self, position) || would_be_overwritten(self, position)) && !make_copy(self->call, argument))
        return NULL;

    words++->p = argument->copy ? argument->copy : view->data;
    if (self->chosen->parameters[position].rank == MSIMD_ANY_RANK) {
        words++->i = view->size;
        words++->i = view->rank;
        words++->p = view->extents;
        return words;
    }
    msimd_word *extents = words, *strides = words + view->rank;
    uint64_t dense_stride = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        extents[axis].i = view->extents[axis];
        if (axis < view->rank - 1) {
            if (argument->copy || view->is_dense) strides[axis].u = dense_stride;
            else strides[axis].i = view->strides[axis] / view->item_size;
        }
        dense_stride *= (uint64_t)view->extents[axis];
    }
    return strides + view->rank - 1;
}
