/* How a long kernel heeds Ctrl-C. polling.c needs no Python, and signals.c gives it what it needs of the interpreter. */
#ifndef MSIMD_INTERRUPTS_H
#define MSIMD_INTERRUPTS_H

#include "../calls/call.h"

MSIMD_BEGIN_PRIVATE

int64_t msimd_now(void); /* monotonic nanoseconds */

static inline bool msimd_is_interrupted(const msimd_call *call) { return msimd_load(&call->caller->interrupted) != 0; }

/* Runs signal handlers, if that is due and this thread made the call. */
void msimd_heed_signals(msimd_call *call, int64_t now);

/* How many steps to make before looking up again, given how long the last `steps` took. */
int64_t msimd_next_steps(int64_t steps, int64_t took);

/* Runs pending signal handlers on the calling thread, which is detached, and returns whether one raised. */
bool msimd_run_signal_handlers(msimd_caller *caller);

/* For a module's initialisation. */
void msimd_find_main_thread(void);

MSIMD_END_PRIVATE
#endif
