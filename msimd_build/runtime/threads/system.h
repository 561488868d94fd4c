/* What the thread pool needs of the operating system: posix.c and windows.c each give all of it. */
#ifndef MSIMD_SYSTEM_H
#define MSIMD_SYSTEM_H

#include "../interrupts/interrupts.h" /* msimd_now */

MSIMD_BEGIN_PRIVATE

void msimd_yield(void);

/* The pool's one lock, and the two things that threads sleep for under it. A sleep may end early. */
typedef enum { MSIMD_WORK_OFFERED, MSIMD_WORK_DONE, MSIMD_EVENT_COUNT } msimd_event;
enum { MSIMD_FOR_EVER = -1 };

void msimd_lock(void);
void msimd_unlock(void);
void msimd_sleep(msimd_event event, int milliseconds);
void msimd_wake_one(msimd_event event);
void msimd_wake_all(msimd_event event);

/* Starts a thread that runs msimd_work, and that signals to the process never reach. */
enum { MSIMD_WORKER_STACK = 8 << 20 };
bool msimd_start_worker(void);
void msimd_work(void);

/* Makes the lock and the events safe across fork, and has a child call msimd_forget_workers. Call it, unlocked,
 * before the first use of the lock. */
void msimd_guard_against_fork(void);
void msimd_forget_workers(void);

/* The CPUs that the process may run on. */
int msimd_allowed_cpus(void);

MSIMD_END_PRIVATE
#endif
