/* The boundary between compiled kernels and the C runtime. compiler/llvm/functions.py is the compiler's side of it.
 * Only integers and pointers cross, so it is the same for every target. Nothing here needs Python.h. */
#ifndef MSIMD_KERNEL_ABI_H
#define MSIMD_KERNEL_ABI_H

#include <stdint.h>

/* Integers and bools are extended to 64 bits. A float fills the first four bytes. */
typedef union {
    int64_t i;
    uint64_t u;
    float f32;
    double f64;
    void *p;
} msimd_word;

/* One thread's share of one call: its failure, if any, and the blocks that it allocated. */
typedef struct msimd_call msimd_call;

/* A kernel returns 0, or 1 once a function below has recorded a failure in `call`.
 *
 * Arguments, in order:
 *   scalar            1 word
 *   array of rank r   data, r extents, then the first r - 1 strides in elements (any sign)
 *   ArrayND           data, size, rank, pointer to `rank` int64_t extents
 * Data is aligned to its element, in native byte order and contiguous along the last axis; an ArrayND is
 * C-contiguous. No output overlaps any other array, except for a declared in-place pair that is one view.
 *
 * Results, in order:
 *   scalar            1 word
 *   array of rank r   data, r extents
 *   ArrayND           data, size, rank, pointer to `rank` int64_t extents
 * A returned array is C-contiguous, and its data is the start of a block from msimd_allocate. One block may
 * be returned twice. */
typedef int32_t msimd_entry(msimd_call *call, const msimd_word *arguments, msimd_word *results);

/* Records an exception. `exception` names a builtin, such as "IndexError". In `message`, which is UTF-8,
 * %d and %u stand for the next of `a` and `b`, signed or unsigned, and %% for a percent sign. */
void msimd_fail(msimd_call *call, const char *exception, const char *message, int64_t a, int64_t b);

/* Called by an entry at most once, before it does anything that may take long. Releases the GIL. */
void msimd_detach(msimd_call *call);

/* A 64-byte aligned block that lives until `call` ends. `previous` is NULL or an earlier block of this call that
 * is no longer needed. Returns NULL, with a MemoryError recorded, if `bytes` is negative or too large. */
void *msimd_allocate(msimd_call *call, void *previous, int64_t bytes, int32_t zeroed);

/* Runs units first .. last - 1 in order, and returns like an entry. */
typedef int32_t msimd_task(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last);

/* Runs every unit in 0 .. count - 1 once, in ranges and on threads of the runtime's choosing, and returns like
 * an entry. Of several failures, that of the lowest unit is kept. Blocks that a task allocates may be freed as
 * soon as it returns. `work` is a guess at the whole loop's time on one core, in nanoseconds. */
int32_t msimd_parallel(msimd_call *call, msimd_task *task, const msimd_word *captured, int64_t count, int64_t work);

/* For a task whose units may be long, to call between stretches of one. Given how many steps it has made since it last
 * asked, returns how many to make next, or 0 if the call was interrupted and the task may stop as it likes. */
int64_t msimd_pace(msimd_call *call, int64_t steps);

#endif
