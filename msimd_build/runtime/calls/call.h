/* The state of a running kernel. Nothing here needs Python, or the GIL. */
#ifndef MSIMD_CALL_H
#define MSIMD_CALL_H

#include <stddef.h>
#include <string.h>

#include "portable.h"

MSIMD_BEGIN_PRIVATE

/* The arguments of msimd_fail. */
typedef struct {
    const char *exception, *message;
    msimd_word values[MSIMD_MOST_VALUES];
} msimd_failure;

/* Stands just before the data that msimd_allocate returns. */
typedef struct msimd_block {
    struct msimd_block *next;
    void *allocation;
    int64_t bytes;
    bool is_pinned; /* it lasts as long as the call */
    bool holds_pointers;
    bool is_reached; /* while the blocks are traced */
} msimd_block;

/* The Python thread that made a call, as seen from all the threads that work on it. */
typedef struct {
    void *detached;           /* its thread state, once it has released the GIL */
    msimd_atomic interrupted; /* a signal handler or print() has raised, and its exception is the call's */
    int64_t next_signal_check;
    const struct msimd_invocation *copier; /* the call, once it has copied an argument */
} msimd_caller;

struct msimd_call {
    msimd_caller *caller;
    bool on_worker;
    msimd_block *blocks;
    bool is_traced;    /* some block has held pointers */
    int64_t credit;    /* the bytes to allocate before tracing the blocks again */
    int64_t polled_at; /* the time of the last msimd_poll_interrupt */
    msimd_failure failure;
};

/* Clearing the failure too would add to the time of every call. */
static inline void msimd_start_call(msimd_call *call, msimd_caller *caller, bool on_worker) {
    memset(call, 0, offsetof(msimd_call, failure));
    call->caller = caller;
    call->on_worker = on_worker;
}

static inline void *msimd_block_data(msimd_block *block) { return block + 1; }

/* Like msimd_allocate, for the runtime's own use: no kernel frees the block. */
void *msimd_allocate_pinned(msimd_call *call, int64_t bytes);

/* Takes the block that starts at `data` out of the call's keeping. */
msimd_block *msimd_take_block(msimd_call *call, void *data);
void msimd_free_block(msimd_block *block);
void msimd_free_blocks(msimd_call *call);

MSIMD_END_PRIVATE
#endif
