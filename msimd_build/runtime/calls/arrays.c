/* Array arguments: from any buffer to the layout that kernel_abi.h promises, with a copy only where one is needed. */
#include "steps.h"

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

/* An array library may refuse a buffer for an array that it gives by DLPack. NumPy has no more to give that way. */
static bool read_foreign(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    PyObject *object = argument->object;
    if (read_other_ndarray(self->state, argument)) return true;
    const char *complaint = msimd_lost_meaning(self->state, object);
    if (complaint) return msimd_reject(self, position, PyExc_TypeError, "%s", complaint);
    if (PyObject_CheckBuffer(object) && read_buffer(argument)) return true;
    if (self->kernel->casting && msimd_is_sequence(object)) return self->kernel->casting->read_sequence(self, position);

    PyObject *type, *refusal, *traceback;
    PyErr_Fetch(&type, &refusal, &traceback);
    bool tries_dlpack = (PyObject *)Py_TYPE(object) != msimd_cached(&self->state->familiar_ndarray) &&
                        (!type || PyErr_GivenExceptionMatches(type, PyExc_Exception)) && offers_dlpack(object);
    PyErr_Restore(type, refusal, traceback);
    if (!tries_dlpack) return msimd_reject_array(self, position, false);
    PyErr_Clear();
    return read_dlpack(self, position);
}

bool msimd_read_array(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    if (!msimd_read_ndarray(self->state, argument) && !read_foreign(self, position)) return false;
    argument->copy = NULL;
    /* With none of our dtypes, no specialisation will be found for it. */
    if (argument->dtype != MSIMD_NO_DTYPE) msimd_measure_as(&argument->view, argument->dtype);
    return true;
}

static bool check_disjoint(msimd_invocation *self, int position, int other) {
    const msimd_view *view = &self->arguments[position].view, *other_view = &self->arguments[other].view;
    if (other == position ? view->is_dense : msimd_are_apart(view, other_view)) return true;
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

static bool check_outputs(msimd_invocation *self) {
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

static bool check_orders(msimd_invocation *self) {
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (self->chosen->parameters[i].layout == MSIMD_AS_GIVEN && !self->arguments[i].view.is_dense)
            return msimd_reject(self, i, PyExc_ValueError,
                                "must be C-contiguous, since its order decides whether the kernel's ravel() or the "
                                "like is a view or a copy; pass numpy.ascontiguousarray() of it");
    return true;
}

static bool layout_suits(const msimd_invocation *self, int position) {
    const msimd_view *view = &self->arguments[position].view;
    const msimd_type *type = &self->chosen->parameters[position];
    if (view->is_dense) return true;
    if (type->layout == MSIMD_DENSE || (type->rank == MSIMD_ANY_RANK && view->rank != 1)) return false;
    return view->has_dense_rows || (view->is_native && type->layout == MSIMD_STRIDED && !self->wants_copies);
}

/* An output that is itself copied harms no input, since it is written back only after the kernel. */
static bool would_be_overwritten(const msimd_invocation *self, int input) {
    const msimd_type *types = self->chosen->parameters;
    if (!self->chosen->has_outputs || types[input].is_output) return false;
    for (int output = 0; output < self->kernel->parameter_count; output++) {
        const msimd_view *written = &self->arguments[output].view, *read = &self->arguments[input].view;
        if (!types[output].is_output || msimd_are_apart(written, read) || !layout_suits(self, output)) continue;
        if (msimd_runs_in_place(self->chosen, input, output) && msimd_same_view(read, written)) continue;
        if (msimd_overlap_between(written, read) != MSIMD_DISJOINT) return true;
    }
    return false;
}

static bool make_copy(msimd_call *call, msimd_argument *argument) {
    const msimd_view *view = &argument->view;
    int64_t bytes = view->size <= INT64_MAX / view->item_size ? view->size * view->item_size : -1;
    if (bytes > BYTES_COPIED_WITH_GIL) msimd_detach(call);
    argument->copy = msimd_allocate_pinned(call, bytes);
    if (argument->copy) msimd_pack(view, argument->copy);
    return argument->copy != NULL;
}

int64_t msimd_callers_run(msimd_call *call, const void *pointer) {
    const msimd_invocation *self = call->caller->copier;
    for (int i = 0; self && i < self->kernel->parameter_count; i++) {
        const msimd_type *type = &self->chosen->parameters[i];
        const msimd_view *view = &self->arguments[i].view;
        const char *copy = msimd_is_array(type) ? self->arguments[i].copy : NULL;
        if (!copy || (uintptr_t)pointer - (uintptr_t)copy >= (uint64_t)(view->size * view->item_size)) continue;
        int64_t run = 1;
        for (int axis = view->rank - 1; axis >= 0; run *= view->extents[axis--])
            if (view->extents[axis] > 1 && view->strides[axis] != run * view->item_size)
                return type->is_output ? -run : run;
    }
    return INT64_MAX;
}

/* `copy` is the view's dense copy, if the kernel is to work on that. */
MSIMD_INLINE void msimd_describe_array(const msimd_view *view, void *copy, bool is_any_rank, msimd_array *array) {
    bool is_dense = copy || view->is_dense;
    array->data = copy ? copy : view->data;
    if (is_any_rank) {
        array->size = view->size, array->rank = view->rank, array->shape = view->extents;
        array->strides[0] = is_dense ? 1 : view->strides[0] / view->item_size;
        return;
    }
    uint64_t dense_stride = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        array->extents[axis] = view->extents[axis];
        array->strides[axis] = is_dense ? (int64_t)dense_stride : view->strides[axis] / view->item_size;
        dense_stride *= (uint64_t)view->extents[axis];
    }
}

static bool pass_array(msimd_invocation *self, int position, msimd_array *array) {
    msimd_argument *argument = &self->arguments[position];
    bool needs_copy = !argument->copy && (!layout_suits(self, position) || would_be_overwritten(self, position));
    if (needs_copy) self->call->caller->copier = self;
    if (needs_copy && !make_copy(self->call, argument)) return false;
    bool is_any_rank = self->chosen->parameters[position].rank == MSIMD_ANY_RANK;
    msimd_describe_array(&argument->view, argument->copy, is_any_rank, array);
    return true;
}
