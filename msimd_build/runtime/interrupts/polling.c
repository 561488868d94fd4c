/* Decides when a running kernel looks for signals. */
#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <time.h>
#endif

#include "interrupts.h"

/* In nanoseconds. */
enum {
    STRETCH_TIME = 50000,        /* between looks at the clock: they are then free, and a loop's threads end together */
    SIGNAL_INTERVAL = 100000000, /* Checking takes the GIL, which a busy thread may hold for 5 ms. */
};

enum { MOST_GROWTH = 8 }; /* of a stretch, in case its steps suddenly grow dear */

int64_t msimd_now(void) {
#if defined(_WIN32)
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (int64_t)((double)ticks.QuadPart * (1e9 / (double)per_second.QuadPart));
#elif defined(__APPLE__) /* CLOCK_MONOTONIC counts whole microseconds there. */
    return (int64_t)clock_gettime_nsec_np(CLOCK_UPTIME_RAW);
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
#endif
}

void msimd_heed_signals(msimd_call *call, int64_t now) {
    msimd_caller *caller = call->caller;
    if (call->on_worker || now < caller->next_signal_check) return;
    bool is_due = caller->next_signal_check != 0;
    caller->next_signal_check = now + SIGNAL_INTERVAL;
    if (!is_due || msimd_is_interrupted(call)) return;
    msimd_detach(call);
    if (msimd_run_signal_handlers(caller)) msimd_store(&caller->interrupted, 1);
}

int64_t msimd_next_steps(int64_t steps, int64_t took) {
    double factor = took * MOST_GROWTH < STRETCH_TIME ? MOST_GROWTH : (double)STRETCH_TIME / (double)took;
    double next = (double)steps * factor;
    return next < 1 ? 1 : next < (double)(INT64_MAX / 2) ? (int64_t)next : INT64_MAX / 2;
}

int64_t msimd_poll_interrupt(msimd_call *call, int64_t steps) {
    int64_t now = msimd_now(), took = call->polled_at ? now - call->polled_at : STRETCH_TIME;
    call->polled_at = now;
    msimd_heed_signals(call, now);
    return msimd_is_interrupted(call) ? 0 : msimd_next_steps(steps, took);
}
