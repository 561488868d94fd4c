/* Worker threads that help with whatever is on offer. They know nothing of loops.
 *
 * Every kernel module carries a pool, and all use that of the first one imported. So these two structures pass
 * between modules built by different versions of msimd-build: any change to them needs a new MSIMD_POOL_NAME. */
#ifndef MSIMD_POOL_H
#define MSIMD_POOL_H

#include "../calls/portable.h"

MSIMD_BEGIN_PRIVATE

#define MSIMD_POOL_NAME "msimd.thread_pool.1"

typedef struct msimd_offer {
    void (*help)(struct msimd_offer *); /* run by each worker that joins; it returns when nothing is left to start */
    int64_t seats;                      /* how many more workers may join */
    /* The pool's own: */
    struct msimd_offer *next;
    msimd_atomic helpers;
    bool is_orphaned; /* its helpers were lost, part-way, in a fork */
} msimd_offer;

typedef struct {
    int (*thread_count)(void); /* the caller's included */
    void (*offer)(msimd_offer *);
    /* Lets no more workers join, and waits a while for those that have. Repeat it until it returns true. */
    bool (*withdraw)(msimd_offer *);
} msimd_pool;

extern const msimd_pool msimd_own_pool;

MSIMD_END_PRIVATE
#endif
