/* From the operands that NumPy gives a loop, which may have any strides and may overlap, to those that an entry takes.
 * An operand that will not do as it lies goes through a buffer, a few rows at a time, so that it stays in the cache. */
#include "inner_loop.h"

#include <string.h>

#include "float_flags.h"

enum {
    MOST_OPERANDS = 32,
    BUFFER_BYTES = 4096,
    WORTH_BUFFERING = 32, /* elements that are broadcast or strided, so that the entry can use vectors */
};

typedef struct {
    msimd_view view; /* its first axis is the loop's, and each index along that is a row */
    bool is_buffered;
    bool is_constant; /* an input whose rows are all one, which nothing overwrites */
    void *buffer;
} operand;

typedef struct {
    const msimd_ufunc *ufunc;
    const msimd_specialisation *chosen;
    msimd_call *call;
    int64_t count;     /* of rows */
    int64_t most_rows; /* that one call of the entry may take */
    bool takes_all;    /* an input must be buffered whole, before any output is written */
    msimd_word *total; /* of a fold, which takes it for its first operand; or NULL */
    operand operands[MOST_OPERANDS];
} run;

static void read_operands(run *self, char **data, const Py_ssize_t *lengths, const Py_ssize_t *steps) {
    const msimd_ufunc *ufunc = self->ufunc;
    const Py_ssize_t *core_step = steps + ufunc->operand_count;
    const int *axis = ufunc->axes;
    for (int i = 0; i < ufunc->operand_count; i++) {
        operand *each = &self->operands[i];
        msimd_view *view = &each->view;
        view->data = data[i], view->swapped = false;
        view->extents[0] = self->count, view->strides[0] = steps[i], view->rank = 1;
        if (axis) {
            for (; *axis >= 0; view->rank++)
                view->extents[view->rank] = lengths[1 + *axis++], view->strides[view->rank] = *core_step++;
            if (view->rank == 1) view->extents[1] = 1, view->strides[1] = 0, view->rank = 2;
            axis++;
        }
        msimd_measure_as(view, self->chosen->parameters[i].dtype);
        each->is_buffered = false, each->buffer = NULL;
        each->is_constant = i < ufunc->input_count && steps[i] == 0;
    }
}

static bool overlap(const msimd_view *a, const msimd_view *b) {
    return !msimd_are_apart(a, b) && msimd_overlap_between(a, b) != MSIMD_DISJOINT;
}

/* `reduce` makes the first input the output, with no stride. `accumulate` makes it the output's previous element. */
static bool is_fold(const run *self) {
    const msimd_view *first = &self->operands[0].view, *items = &self->operands[1].view, *out = &self->operands[2].view;
    return self->count > 1 && first->strides[0] == out->strides[0] && first->data + first->strides[0] == out->data &&
           !overlap(items, out);
}

/* The answer must be that of taking the rows in turn. A gufunc's inputs are read as they were before the call. */
static void heed_overlap(run *self, int input, int output) {
    operand *read = &self->operands[input];
    const msimd_view *from = &read->view, *to = &self->operands[output].view;
    bool is_same = msimd_same_view(from, to);
    read->is_constant = false;
    if (is_same && msimd_runs_in_place(self->chosen, input, output)) return;
    read->is_buffered = true;
    if (is_same) return;
    int64_t stride = from->strides[0];
    bool is_ahead = stride == to->strides[0] && msimd_abs(stride) >= msimd_max(from->item_size, to->item_size) &&
                    (stride > 0 ? from->data >= to->data : from->data <= to->data && from->item_size == to->item_size);
    if (self->ufunc->signature) self->takes_all = true;
    else if (!is_ahead) self->most_rows = 1;
}

static bool suits(const run *self, const operand *each, const msimd_type *type) {
    const msimd_view *view = &each->view;
    if (view->is_dense) return true;
    bool has_strided_loop = type->rank > view->rank;
    bool is_long = view->rank == 1 && !self->total && self->count >= WORTH_BUFFERING;
    if (is_long && (each->is_constant || !has_strided_loop)) return false;
    if (has_strided_loop) return view->is_native;
    return type->layout == MSIMD_STRIDED ? view->is_native : type->layout == MSIMD_DENSE_ROWS && view->has_dense_rows;
}

/* Decides what to buffer. Returns false if the call has failed. */
static bool plan(run *self) {
    int first = self->total != NULL, inputs = self->ufunc->input_count, count = self->ufunc->operand_count;
    for (int output = inputs; output < count; output++) {
        operand *each = &self->operands[output];
        if (!self->total && !each->view.is_dense && msimd_overlap_within(&each->view) != MSIMD_DISJOINT)
            self->most_rows = 1, each->is_buffered = self->ufunc->signature != NULL;
        for (int other = first; other < output; other++) {
            if (!overlap(&self->operands[other].view, &each->view)) continue;
            if (other < inputs) {
                heed_overlap(self, other, output);
                continue;
            }
            msimd_fail(self->call, "ValueError", "the outputs of a ufunc overlap; pass separate arrays", 0, 0);
            return false;
        }
    }
    for (int i = first; i < count; i++)
        self->operands[i].is_buffered |= !suits(self, &self->operands[i], &self->chosen->parameters[i]);
    return true;
}

static int64_t row_bytes(const msimd_view *view) {
    int64_t size = view->size / view->extents[0];
    return view->size < INT64_MAX / view->item_size ? size * view->item_size : INT64_MAX;
}

static int64_t rows_at_once(const run *self) {
    int64_t rows = self->most_rows;
    for (int i = 0; !self->takes_all && i < self->ufunc->operand_count; i++)
        if (self->operands[i].is_buffered)
            rows = msimd_min(rows, msimd_max(1, BUFFER_BYTES / msimd_max(1, row_bytes(&self->operands[i].view))));
    return self->takes_all ? self->count : rows;
}

static void take_rows(msimd_view *view, char *data, int64_t rows, int64_t stride) {
    view->data = data, view->extents[0] = rows, view->strides[0] = stride;
    msimd_measure(view);
}

/* Copies the first row, and then doubles what there is. */
static void repeat(msimd_view *view, char *buffer) {
    int64_t rows = view->extents[0], done = row_bytes(view), bytes = rows * done;
    take_rows(view, view->data, 1, 0);
    msimd_pack(view, buffer);
    for (; done < bytes; done *= 2) memcpy(buffer + done, buffer, (size_t)msimd_min(done, bytes - done));
    take_rows(view, view->data, rows, 0);
}

/* The first rows that an operand takes are as many as any. A gufunc may read its outputs, or leave parts of them. */
static bool fill_buffer(run *self, int position) {
    operand *each = &self->operands[position];
    bool is_new = !each->buffer;
    if (is_new) {
        int64_t size = each->view.size, item_size = each->view.item_size;
        each->buffer = msimd_allocate_pinned(self->call, size <= INT64_MAX / item_size ? size * item_size : -1);
        if (!each->buffer) return false;
    }
    if (each->is_constant && is_new) repeat(&each->view, each->buffer);
    else if (!each->is_constant && (position < self->ufunc->input_count || self->ufunc->signature))
        msimd_pack(&each->view, each->buffer);
    return true;
}

/* Runs the entry on the operands' views as they stand, and returns what it does. */
static int32_t run_entry(run *self) {
    msimd_array arrays[MOST_OPERANDS];
    int count = self->ufunc->operand_count;
    for (int i = 0; i < count; i++) {
        operand *each = &self->operands[i];
        if (each->is_buffered && !fill_buffer(self, i)) return 1;
        msimd_describe_array(&each->view, each->buffer, false, &arrays[i]);
    }
    if (self->total) {
        memcpy(self->total, self->operands[0].view.data, (size_t)self->operands[0].view.item_size);
        arrays[0].data = self->total, arrays[0].strides[0] = 1;
    }
    int32_t status = self->chosen->entry(self->call, (const msimd_word *)arrays, NULL);
    for (int i = self->ufunc->input_count; status == 0 && i < count; i++)
        if (self->operands[i].is_buffered) msimd_unpack(&self->operands[i].view, self->operands[i].buffer);
    return status;
}

static bool run_all(run *self, char **data, const Py_ssize_t *steps) {
    int count = self->ufunc->operand_count;
    int64_t most = rows_at_once(self);
    for (int64_t start = 0; start < self->count;) {
        int64_t rows = msimd_min(most, self->count - start);
        for (int i = 0; rows < self->count && i < count; i++)
            take_rows(&self->operands[i].view, data[i] + start * steps[i], rows, steps[i]);
        int32_t status = run_entry(self);
        if (status == 0) start += rows;
        else if (status != MSIMD_WANTS_COPIES) return false;
        else {
            for (int i = self->total != NULL; i < count; i++)
                self->operands[i].is_buffered |= !self->operands[i].view.has_dense_rows;
            most = msimd_min(most, rows_at_once(self));
        }
    }
    return true;
}

static bool run_any(const msimd_loop *loop, msimd_call *call, char **data, const Py_ssize_t *lengths,
                    const Py_ssize_t *steps) {
    msimd_word total[2];
    run self;
    self.ufunc = loop->ufunc, self.chosen = &loop->plain, self.call = call;
    self.count = self.most_rows = lengths[0], self.takes_all = false, self.total = NULL;
    read_operands(&self, data, lengths, steps);
    if (loop->fold.entry && is_fold(&self)) self.chosen = &loop->fold, self.total = total;
    return plan(&self) && run_all(&self, data, steps);
}

/* Describes the operands if they are vectors with no gaps, which need no plan. NumPy has aligned them. */
static bool are_plain(const msimd_loop *loop, char **data, int64_t count, const Py_ssize_t *steps, msimd_array *arrays) {
    uintptr_t ends[MOST_OPERANDS];
    for (int i = 0, inputs = loop->ufunc->input_count; i < loop->ufunc->operand_count; i++) {
        int size = msimd_dtypes[loop->plain.parameters[i].dtype].size;
        if (steps[i] != size && count > 1) return false;
        arrays[i].data = data[i], arrays[i].extents[0] = count, arrays[i].strides[0] = 1;
        ends[i] = (uintptr_t)data[i] + (uintptr_t)(count * size);
        for (int other = 0; i >= inputs && other < i; other++) {
            bool are_apart = ends[i] <= (uintptr_t)data[other] || ends[other] <= (uintptr_t)data[i];
            if (!are_apart && !(data[i] == data[other] && msimd_runs_in_place(&loop->plain, other, i))) return false;
        }
    }
    return true;
}

/* A loop has no result, so NumPy looks for an exception when it is done. The first one stays. */
static void raise_failure(const msimd_failure *failure) {
    PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred()) msimd_raise_failure(failure);
    PyGILState_Release(state);
}

/* NumPy would warn of the floating-point exceptions that are flagged. Vector code computes both arms of a branch, so
 * which those are would depend on the CPU. Like a thread of the pool, this leaves the GIL and signals to its caller. */
void msimd_inner_loop(char **data, const Py_ssize_t *lengths, const Py_ssize_t *steps, void *chosen) {
    const msimd_loop *loop = chosen;
    if (lengths[0] == 0) return;
    msimd_float_flags flags;
    msimd_save_float_flags(&flags);
    msimd_caller caller = {0};
    msimd_call call;
    msimd_start_call(&call, &caller, true);
    msimd_array arrays[MOST_OPERANDS];
    bool succeeded = !loop->ufunc->signature && are_plain(loop, data, lengths[0], steps, arrays)
                         ? loop->plain.entry(&call, (const msimd_word *)arrays, NULL) == 0
                         : run_any(loop, &call, data, lengths, steps);
    if (call.blocks) msimd_free_blocks(&call);
    msimd_restore_float_flags(&flags);
    if (!succeeded) raise_failure(&call.failure);
}
