/* Two views share a byte if, counting up from the lowest byte of one and down from the highest of the other, we can
 * meet: a bounded linear equation in their indices. A pruned search settles it at once for what slicing makes.
 * The problem is NP-hard in general, so a search that drags on gives way to marking the bytes in a bitmap. */
#include <stdlib.h>

#include "view.h"

/* stride * x, for x in 0 .. limit. */
typedef struct {
    int64_t stride, limit;
    int64_t reach, divisor; /* the greatest sum of this term and those after it, and the gcd of their strides */
} term;

typedef struct {
    term terms[2 * MSIMD_MAX_RANK + 1]; /* by falling stride */
    int count;
    int64_t slack; /* how far short of the target a sum may fall, since elements are wider than a byte */
    int64_t steps_left;
} equation;

static void add_axes(equation *sum, const msimd_view *view) {
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->extents[axis] == 1 || view->strides[axis] == 0) continue;
        term new_term = {.stride = msimd_abs(view->strides[axis]), .limit = view->extents[axis] - 1};
        int at = sum->count++;
        for (; at > 0 && sum->terms[at - 1].stride < new_term.stride; at--) sum->terms[at] = sum->terms[at - 1];
        sum->terms[at] = new_term;
    }
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }

static void simplify(equation *sum) {
    int kept = 0;
    for (int i = 0; i < sum->count; i++) {
        if (kept && sum->terms[kept - 1].stride == sum->terms[i].stride)
            sum->terms[kept - 1].limit += sum->terms[i].limit;
        else
            sum->terms[kept++] = sum->terms[i];
    }
    sum->count = kept;
    sum->terms[kept] = (term){0};
    for (int i = kept - 1; i >= 0; i--) {
        term *t = &sum->terms[i];
        t->reach = t[1].reach + t->stride * t->limit;
        t->divisor = gcd(t->stride, t[1].divisor);
    }
}

/* Whether `t` and the terms after it can make `target`. True also when the search runs out of steps. */
static bool can_make(equation *sum, const term *t, int64_t target) {
    if (t->stride == 0) return target <= sum->slack;
    if (--sum->steps_left < 0) return true;
    if (target % t->divisor > sum->slack) return false;
    for (int64_t x = msimd_min(t->limit, target / t->stride); x >= 0; x--) {
        int64_t rest = target - x * t->stride;
        if (rest > t[1].reach + sum->slack) break;
        if (can_make(sum, t + 1, rest)) return true;
    }
    return false;
}

/* One bit for each byte in low .. high - 1. */
typedef struct {
    unsigned char *bits;
    uintptr_t low, high;
    bool marks, stops_at_marked;
} bitmap;

/* Visits every byte of a view, and returns whether it stopped at a marked one. */
static bool visit(const bitmap *map, const msimd_view *view, int axis, uintptr_t address) {
    if (axis < view->rank) {
        int64_t stride = view->strides[axis], extent = stride ? view->extents[axis] : 1;
        for (int64_t i = 0; i < extent; i++)
            if (visit(map, view, axis + 1, address + (uintptr_t)(i * stride))) return true;
        return false;
    }
    for (uintptr_t byte = address; byte < address + (uintptr_t)view->item_size; byte++) {
        if (byte < map->low || byte >= map->high) continue;
        unsigned char *cell = &map->bits[(byte - map->low) / 8], bit = (unsigned char)(1 << (byte - map->low) % 8);
        if (map->stops_at_marked && (*cell & bit)) return true;
        if (map->marks) *cell |= bit;
    }
    return false;
}

/* With no `other`, compares the view with itself. */
static msimd_overlap overlap_by_marking(const msimd_view *view, const msimd_view *other) {
    bitmap map = {calloc((view->high - view->low) / 8 + 1, 1), view->low, view->high, true, other == NULL};
    if (!map.bits) return MSIMD_NO_MEMORY_TO_TELL;
    bool found = visit(&map, view, 0, (uintptr_t)view->data);
    if (other) {
        map.marks = false, map.stops_at_marked = true;
        found = visit(&map, other, 0, (uintptr_t)other->data);
    }
    free(map.bits);
    return found ? MSIMD_OVERLAPPING : MSIMD_DISJOINT;
}

msimd_overlap msimd_overlap_between(const msimd_view *a, const msimd_view *b) {
    if (a->size == 0 || b->size == 0 || msimd_are_apart(a, b)) return MSIMD_DISJOINT;
    equation sum;
    sum.count = 0;
    sum.slack = a->item_size + b->item_size - 2;
    sum.steps_left = 8 + a->size / 4 + b->size / 4;
    add_axes(&sum, a);
    add_axes(&sum, b);
    simplify(&sum);
    if (!can_make(&sum, sum.terms, (int64_t)(b->high - 1 - a->low))) return MSIMD_DISJOINT;
    return sum.steps_left < 0 ? overlap_by_marking(a, b) : MSIMD_OVERLAPPING;
}

msimd_overlap msimd_overlap_within(const msimd_view *view) {
    if (view->is_dense || view->size == 0) return MSIMD_DISJOINT;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->strides[axis] == 0) return MSIMD_OVERLAPPING;
    equation sum;
    sum.count = 0;
    add_axes(&sum, view);
    int64_t span = view->item_size; /* of all the finer axes; a coarser one usually steps clear of it */
    for (int i = sum.count - 1; i >= 0; i--) {
        if (sum.terms[i].stride < span) return overlap_by_marking(view, NULL);
        span += sum.terms[i].stride * sum.terms[i].limit;
    }
    return MSIMD_DISJOINT;
}
