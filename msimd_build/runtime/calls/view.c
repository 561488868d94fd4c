#include <string.h>

#include "view.h"

static int64_t saturating_product(int64_t a, int64_t b) {
    bool surely_fits = (a | b) >> 31 == 0; /* spares the usual call a division */
    return surely_fits || b == 0 || a <= INT64_MAX / b ? a * b : INT64_MAX;
}

static void measure_any(msimd_view *view) {
    int64_t size = 1;
    for (int axis = 0; axis < view->rank; axis++) size = saturating_product(size, view->extents[axis]);

    uintptr_t low = (uintptr_t)view->data, high = low + (uintptr_t)view->item_size, address_bits = low;
    int64_t dense_stride = view->item_size;
    bool dense = true;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        int64_t extent = view->extents[axis];
        if (extent == 1 || size == 0) view->strides[axis] = dense_stride;
        int64_t stride = view->strides[axis];
        uintptr_t reach = (uintptr_t)stride * (uintptr_t)(extent - 1);
        if (stride < 0) low += reach;
        else high += reach;
        address_bits |= reach ? (uintptr_t)stride : 0;
        dense &= stride == dense_stride;
        dense_stride = saturating_product(dense_stride, extent);
    }
    bool native = !view->swapped && (address_bits & (uintptr_t)(view->item_size - 1)) == 0;
    view->size = size;
    view->low = low;
    view->high = size ? high : low;
    view->is_native = native;
    view->is_dense = native && dense;
    view->has_dense_rows = native && (view->rank == 0 || view->strides[view->rank - 1] == view->item_size);
}

/* Most arguments are plain vectors, and a small call would notice the general case. */
MSIMD_INLINE void msimd_measure(msimd_view *view) {
    bool is_plain = view->rank == 1 && view->strides[0] == view->item_size && !view->swapped &&
                    ((uintptr_t)view->data & (uintptr_t)(view->item_size - 1)) == 0;
    if (!is_plain) {
        measure_any(view);
        return;
    }
    view->size = view->extents[0];
    view->low = (uintptr_t)view->data;
    view->high = view->low + (uintptr_t)view->size * (uintptr_t)view->item_size;
    view->is_native = view->has_dense_rows = view->is_dense = true;
}

bool msimd_same_view(const msimd_view *a, const msimd_view *b) {
    if (a->data != b->data || a->rank != b->rank || a->item_size != b->item_size || a->swapped != b->swapped)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->extents[axis] != b->extents[axis] || a->strides[axis] != b->strides[axis]) return false;
    return true;
}

/* One loop of a copy. */
typedef struct {
    int64_t count, to_step, from_step;
} loop;

typedef struct {
    loop loops[MSIMD_MAX_RANK + 2]; /* innermost first; at least two */
    int64_t strip;                  /* how much of the innermost loop to run before the next one advances */
    int item_size;
    int flip; /* what to XOR a byte's position with, to swap it; or 0 */
} copy_plan;

/* Inlined with `size` a constant, this is one load and one store per element. Four at a time go twice as fast. */
static inline void copy_items(char *to, const char *from, loop run, size_t size) {
    int64_t left = run.count;
    for (; left >= 4; left -= 4, to += 4 * run.to_step, from += 4 * run.from_step) {
        memcpy(to, from, size);
        memcpy(to + run.to_step, from + run.from_step, size);
        memcpy(to + 2 * run.to_step, from + 2 * run.from_step, size);
        memcpy(to + 3 * run.to_step, from + 3 * run.from_step, size);
    }
    for (int64_t i = 0; i < left; i++) memcpy(to + i * run.to_step, from + i * run.from_step, size);
}

static void copy_run(const copy_plan *plan, char *to, const char *from, loop run) {
    int size = plan->item_size;
    if (plan->flip)
        for (int64_t i = 0; i < run.count; i++)
            for (int byte = 0; byte < size; byte++)
                to[i * run.to_step + byte] = from[i * run.from_step + (byte ^ plan->flip)];
    else if (run.to_step == size && run.from_step == size) memcpy(to, from, (size_t)(run.count * size));
    else if (size == 1) copy_items(to, from, run, 1);
    else if (size == 2) copy_items(to, from, run, 2);
    else if (size == 4) copy_items(to, from, run, 4);
    else if (size == 8) copy_items(to, from, run, 8);
    else copy_items(to, from, run, 16);
}

static void copy_plane(const copy_plan *plan, char *to, const char *from) {
    loop columns = plan->loops[0], rows = plan->loops[1];
    for (int64_t column = 0; column < columns.count; column += plan->strip) {
        loop run = {msimd_min(plan->strip, columns.count - column), columns.to_step, columns.from_step};
        for (int64_t row = 0; row < rows.count; row++)
            copy_run(plan, to + row * rows.to_step + column * columns.to_step,
                     from + row * rows.from_step + column * columns.from_step, run);
    }
}

static void copy_nest(const copy_plan *plan, int depth, char *to, const char *from) {
    if (depth == 1) {
        copy_plane(plan, to, from);
        return;
    }
    loop outer = plan->loops[depth];
    for (int64_t i = 0; i < outer.count; i++)
        copy_nest(plan, depth - 1, to + i * outer.to_step, from + i * outer.from_step);
}

static void copy(const msimd_view *view, char *to, const char *from, bool to_view) {
    enum { TRANSPOSING_STRIP = 32 };
    if (view->size == 0) return;
    copy_plan plan;
    plan.item_size = view->item_size;
    plan.flip = view->swapped ? (view->item_size >> view->is_complex) - 1 : 0;
    int depth = 0, finest = 0;
    int64_t dense_stride = view->item_size, finest_stride = INT64_MAX;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        int64_t extent = view->extents[axis], stride = view->strides[axis];
        if (extent == 1) continue;
        if (stride != 0 && msimd_abs(stride) < finest_stride) finest = depth, finest_stride = msimd_abs(stride);
        plan.loops[depth++] = to_view ? (loop){extent, stride, dense_stride} : (loop){extent, dense_stride, stride};
        dense_stride *= extent;
    }
    while (depth < 2) plan.loops[depth++] = (loop){1, 0, 0};

    plan.strip = plan.loops[0].count;
    if (finest != 0) { /* A transposition: go in narrow strips, so that both sides use whole cache lines. */
        loop second = plan.loops[1];
        plan.loops[1] = plan.loops[finest];
        plan.loops[finest] = second;
        plan.strip = TRANSPOSING_STRIP;
    }
    copy_nest(&plan, depth - 1, to, from);
}

void msimd_pack(const msimd_view *view, void *dense) { copy(view, dense, view->data, false); }

void msimd_unpack(const msimd_view *view, const void *dense) { copy(view, view->data, dense, true); }
