/* What msimd_parallel needs of the interpreter, besides msimd_detach. interpreter.c gives it. */
#ifndef MSIMD_PARALLEL_H
#define MSIMD_PARALLEL_H

#include "../calls/call.h"
#include "pool.h"

MSIMD_BEGIN_PRIVATE

const msimd_pool *msimd_shared_pool(void);

/* Runs pending signal handlers on the calling thread, which is detached, and returns whether one raised. */
bool msimd_run_signal_handlers(msimd_caller *caller);

MSIMD_END_PRIVATE
#endif
