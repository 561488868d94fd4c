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

/* An array argument. compiler/abi.py reads this definition, so each field takes whole words.
 * Data is aligned to its element, and in native byte order. The last stride is 1 unless the kernel takes any. */
typedef struct {
    void *data;
    int64_t extents[8];   /* of an array whose rank is part of its type */
    int64_t strides[8];   /* likewise; in elements, and of any sign */
    int64_t size;         /* of an ArrayND, whose elements in C order are strides[0] apart */
    int64_t rank;         /* likewise */
    const int64_t *shape; /* likewise; its `rank` extents */
} msimd_array;

enum { MSIMD_ARRAY_WORDS = sizeof(msimd_array) / sizeof(msimd_word) };

enum { MSIMD_WANTS_COPIES = 2 };

/* A kernel returns 0, or 1 once a function below has recorded a failure in `call`. If some last stride is not 1, it may
 * instead return MSIMD_WANTS_COPIES before any effect, to be called again with arrays in which they all are.
 *
 * Arguments lie end to end: a word for a real scalar, two for a complex one, and a msimd_array for an array. No output
 * overlaps any other array, except for a declared in-place pair that is one view.
 *
 * Results lie end to end too, with every float as a double. A union takes the position of the choice that holds, and
 * then the words of all its choices.
 * An array takes its first element's address, its extents and its strides; an ArrayND is
 * one axis, followed by its rank and shape. It lies in a block from msimd_allocate, an argument or a constant table.
 * A list takes its length and then, for each word of an item, the address of that word of every item. */
typedef int32_t msimd_entry(msimd_call *call, const msimd_word *arguments, msimd_word *results);

/* Records an exception. `exception` is a builtin's name, NumPy's "AxisError" or "LinAlgError", or "module:Class".
 * The message is a template in UTF-8. %d, %u, %f and %b stand for the next value, as a signed or unsigned integer, a
 * double or a bool, and %(spec)d and the like give it a format of Python's. %% is a percent sign. What follows %- is
 * left out unless the first value is negative. */
void msimd_fail(msimd_call *call, const char *exception, const char *message, int64_t a, int64_t b);
void msimd_fail_with(msimd_call *call, const char *exception, const char *message, const msimd_word *values,
                     int64_t count);

enum { MSIMD_MOST_VALUES = 16 };

/* Writes such a message to sys.stdout, and returns like an entry. A task must not call it. */
int32_t msimd_print(msimd_call *call, const char *message, const msimd_word *values, int32_t flush);

/* Called by an entry at most once, before it does anything that may take long. Releases the GIL. */
void msimd_detach(msimd_call *call);

/* If the pointer is into the dense copy of an argument that is not C-contiguous: how many elements of the caller's
 * array lie end to end, negated if it is an output. Otherwise INT64_MAX. */
int64_t msimd_callers_run(msimd_call *call, const void *pointer);

enum { MSIMD_ZEROED = 1, MSIMD_HOLDS_POINTERS = 2 };

/* A 64-byte aligned block. The call's earlier blocks may be freed or used again now, unless one of the `count`
 * pointers of `live` points into them, or a word of a live block that holds pointers does. Such a block must be zeroed.
 * Returns NULL, with a MemoryError recorded, if `bytes` is negative or too large. */
void *msimd_allocate(msimd_call *call, int64_t bytes, int32_t flags, const msimd_word *live, int64_t count);

/* Runs units first .. last - 1 in order, and returns like an entry. */
typedef int32_t msimd_task(msimd_call *call, const msimd_word *captured, int64_t first, int64_t last);

/* Runs every unit in 0 .. count - 1 once, in ranges and on threads of the runtime's choosing, and returns like
 * an entry. Of several failures, that of the lowest unit is kept. Blocks that a task allocates may be freed as
 * soon as it returns. `work` is a guess at the whole loop's time on one core, in nanoseconds.
 * An `inspector` is run on the remaining units before they go to threads. If it fails, they run in order instead. */
int32_t msimd_parallel(msimd_call *call, msimd_task *task, msimd_task *inspector, const msimd_word *captured,
                       int64_t count, int64_t work);

/* For an entry or a task that may take long, to call now and then. Given how many steps it has made since it last
 * asked, returns how many to make next, or 0 if the call was interrupted and it may stop as it likes. */
int64_t msimd_poll_interrupt(msimd_call *call, int64_t steps);

#endif
