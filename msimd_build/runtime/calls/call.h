/* The state of a running kernel. Nothing here needs Python, or the GIL. */
#ifndef MSIMD_CALL_H
#define MSIMD_CALL_H

#include "portable.h"

MSIMD_BEGIN_PRIVATE

/* The arguments of msimd_fail. */
typedef struct {
    const char *exception, *message;
    int64_t a, b;
} msimd_failure;

/* Stands just before the data that msimd_allocate returns. */
typedef struct msimd_block {
    struct msimd_block *next;
    void *allocation;
    int64_t bytes;
} msimd_block;

/* The Python thread that made a call, as seen from all the threads that work on it. */
typedef struct {
    void *detached;           /* its thread state, once it has released the GIL */
    msimd_atomic interrupted; /* a signal handler has raised, and its exception is the call's */
    int64_t next_signal_check;
} msimd_caller;

struct msimd_call {
    msimd_caller *caller;
    bool on_worker;
    msimd_failure failure;
    msimd_block *blocks;
    int64_t paced_at; /* the time of the last msimd_pace */
};

static inline void *msimd_block_data(msimd_block *block) { return block + 1; }

/* Takes the block that starts at `data` out of the call's keeping. */
msimd_block *msimd_take_block(msimd_call *call, void *data);
void msimd_free_block(msimd_block *block);
void msimd_free_blocks(msimd_call *call);

MSIMD_END_PRIVATE
#endif
