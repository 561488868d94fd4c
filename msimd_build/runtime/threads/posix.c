#define _GNU_SOURCE 1 /* sched_getaffinity */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "system.h"

enum { NANOSECONDS = 1000000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t events[MSIMD_EVENT_COUNT] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

void msimd_yield(void) { sched_yield(); }
void msimd_lock(void) { pthread_mutex_lock(&lock); }
void msimd_unlock(void) { pthread_mutex_unlock(&lock); }
void msimd_wake_one(msimd_event event) { pthread_cond_signal(&events[event]); }
void msimd_wake_all(msimd_event event) { pthread_cond_broadcast(&events[event]); }

void msimd_sleep(msimd_event event, int milliseconds) {
    if (milliseconds == MSIMD_FOR_EVER) {
        pthread_cond_wait(&events[event], &lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t fraction = until.tv_nsec + (int64_t)milliseconds * 1000000;
    until.tv_sec += fraction / NANOSECONDS;
    until.tv_nsec = fraction % NANOSECONDS;
    pthread_cond_timedwait(&events[event], &lock, &until);
}

static void *run_worker(void *unused) {
    msimd_work();
    return unused;
}

bool msimd_start_worker(void) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, MSIMD_WORKER_STACK);

    /* A new thread inherits its mask. Faults stay open, for faulthandler to report. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, run_worker, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static void resume_in_child(void) {
    for (int event = 0; event < MSIMD_EVENT_COUNT; event++) pthread_cond_init(&events[event], NULL);
    msimd_forget_workers();
    msimd_unlock();
}

static void add_fork_handlers(void) { pthread_atfork(msimd_lock, msimd_unlock, resume_in_child); }

void msimd_guard_against_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_fork_handlers);
}

int msimd_allowed_cpus(void) {
#ifdef __linux__
    cpu_set_t allowed[8]; /* One holds 1024 CPUs; Linux can have 8192. */
    if (sched_getaffinity(0, sizeof allowed, allowed) == 0) return CPU_COUNT_S(sizeof allowed, allowed);
#endif
    return (int)msimd_max(1, sysconf(_SC_NPROCESSORS_ONLN));
}
