/* Strided arrays, as pure geometry: their layout, copies and overlap. */
#ifndef MSIMD_VIEW_H
#define MSIMD_VIEW_H

#include "portable.h"

MSIMD_BEGIN_PRIVATE

enum { MSIMD_MAX_RANK = 64 }; /* the buffer protocol's own limit */

typedef struct {
    char *data;
    int rank;
    int item_size;   /* 1, 2, 4, 8 or 16 */
    bool swapped;    /* not in native byte order */
    bool is_complex; /* so that its byte order is that of each half */
    int64_t extents[MSIMD_MAX_RANK];
    int64_t strides[MSIMD_MAX_RANK]; /* in bytes */
    /* Set by msimd_measure: */
    int64_t size;        /* in elements; INT64_MAX if there are more */
    uintptr_t low, high; /* every byte is in low .. high - 1 */
    bool is_native;      /* aligned, and in native byte order */
    bool has_dense_rows; /* that, and contiguous along the last axis */
    bool is_dense;       /* all that, and C-contiguous */
} msimd_view;

/* Completes a view. Strides that are never used, as on an axis of one element, become those of a dense array. */
void msimd_measure(msimd_view *view);

/* Copy between a view and dense, native elements in C order. */
void msimd_pack(const msimd_view *view, void *dense);
void msimd_unpack(const msimd_view *view, const void *dense);

bool msimd_same_view(const msimd_view *a, const msimd_view *b);

/* A quick test, which fails for views that interleave. */
static inline bool msimd_are_apart(const msimd_view *a, const msimd_view *b) {
    return a->high <= b->low || b->high <= a->low;
}

typedef enum { MSIMD_DISJOINT, MSIMD_OVERLAPPING, MSIMD_NO_MEMORY_TO_TELL } msimd_overlap;

/* Whether any byte belongs to an element of each view, or to two elements of one. Both answers are exact. */
msimd_overlap msimd_overlap_between(const msimd_view *a, const msimd_view *b);
msimd_overlap msimd_overlap_within(const msimd_view *view);

MSIMD_END_PRIVATE
#endif
