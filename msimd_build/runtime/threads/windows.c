#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

#include "system.h"

static SRWLOCK lock = SRWLOCK_INIT;
static CONDITION_VARIABLE events[MSIMD_EVENT_COUNT] = {CONDITION_VARIABLE_INIT, CONDITION_VARIABLE_INIT};

void msimd_yield(void) { SwitchToThread(); }
void msimd_lock(void) { AcquireSRWLockExclusive(&lock); }
void msimd_unlock(void) { ReleaseSRWLockExclusive(&lock); }
void msimd_wake_one(msimd_event event) { WakeConditionVariable(&events[event]); }
void msimd_wake_all(msimd_event event) { WakeAllConditionVariable(&events[event]); }

void msimd_sleep(msimd_event event, int milliseconds) {
    DWORD timeout = milliseconds == MSIMD_FOR_EVER ? INFINITE : (DWORD)milliseconds;
    SleepConditionVariableSRW(&events[event], &lock, timeout, 0);
}

static unsigned __stdcall run_worker(void *unused) {
    (void)unused;
    msimd_work();
    return 0;
}

bool msimd_start_worker(void) {
    uintptr_t thread =
        _beginthreadex(NULL, MSIMD_WORKER_STACK, run_worker, NULL, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread) CloseHandle((HANDLE)thread);
    return thread != 0;
}

void msimd_guard_against_fork(void) {}

/* Counts within one processor group, of at most 64, which is where new threads start before Windows 11. */
int msimd_allowed_cpus(void) {
    DWORD_PTR allowed, present;
    if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) || !allowed) {
        SYSTEM_INFO system;
        GetSystemInfo(&system);
        return (int)system.dwNumberOfProcessors;
    }
    int count = 0;
    for (; allowed; allowed &= allowed - 1) count++;
    return count;
}
