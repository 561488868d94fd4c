#include <string.h>

#include "view.h"

static int64_t saturating_product(int64_t a, int64_t b) {
    bool surely_fits = (a | b) >> 31 == 0; /* spares the usual call a division */
    return surely_fits || b == 0 || a <= INT64_MAX / b ? a * b : INT64_MAX;
}

void msimd_measure(msimd_view *view) {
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
    view->is_dense = native && dense;
    view->has_dense_rows = native && (view->rank == 0 || view->strides[view->rank - 1] == view->item_size);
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
    bool swapped;
} copy_plan;

/* Inlined with `size` a constant, this is one load and one store per element. */
static inline void copy_items(char *to, const char *from, loop run, int size, bool swapped) {
    if (swapped)
        for (int64_t i = 0; i < run.count; i++)
            for (int byte = 0; byte < size; byte++)
                to[i * run.to_step + byte] = from[i * run.from_step + size - 1 - byte];
    else if (run.to_step == size && run.from_step == size)
        memcpy(to, from, (size_t)(run.count * size));
    else
        for (int64_t i = 0; i < run.count; i++) memcpy(to + i * run.to_step, from + i * run.from_step, (size_t)size);
}

static void copy_plane(const copy_plan *plan, char *to, const char *from) {
    loop columns = plan->loops[0], rows = plan->loops[1];
    for (int64_t column = 0; column < columns.count; column += plan->strip) {
        loop run = {msimd_min(plan->strip, columns.count - column), columns.to_step, columns.from_step};
        for (int64_t row = 0; row < rows.count; row++) {
            char *run_to = to + row * rows.to_step + column * columns.to_step;
            const char *run_from = from + row * rows.from_step + column * columns.from_step;
            switch (plan->item_size) {
            case 1: copy_items(run_to, run_from, run, 1, false); break;
            case 2: copy_items(run_to, run_from, run, 2, plan->swapped); break;
            case 4: copy_items(run_to, run_from, run, 4, plan->swapped); break;
            default: copy_items(run_to, run_from, run, 8, plan->swapped); break;
            }
        }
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
    copy_plan plan = {.item_size = view->item_size, .swapped = view->swapped};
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
