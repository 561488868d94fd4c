/* Runs Python's signal handlers for a kernel. */
#include "../calls/module.h"

#ifndef _WIN32
#include <pthread.h>
#endif

#include "interrupts.h"

static msimd_atomic main_thread;

/* Only the main thread runs handlers, and no other may even ask: a daemon thread that takes the GIL while the
 * interpreter exits is ended on the spot, with workers still using its stack. */
bool msimd_run_signal_handlers(msimd_caller *caller) {
    if ((int64_t)PyThread_get_thread_ident() != msimd_load(&main_thread)) return false;
    PyEval_RestoreThread(caller->detached);
    bool raised = PyErr_CheckSignals() < 0;
    caller->detached = PyEval_SaveThread();
    return raised;
}

static void note_main_thread(void) { msimd_store(&main_thread, (int64_t)PyThread_get_thread_ident()); }

static int note_main_thread_when_called(void *unused) {
    (void)unused;
    note_main_thread();
    return 0;
}

/* The limited API does not say which thread is the main one, but it runs pending calls there. In a child process,
 * it is the thread that forked. */
void msimd_find_main_thread(void) {
    static msimd_atomic has_started;
    if (!msimd_replace(&has_started, 0, 1)) return;
    Py_AddPendingCall(note_main_thread_when_called, NULL);
#ifndef _WIN32
    pthread_atfork(NULL, NULL, note_main_thread);
#endif
}
