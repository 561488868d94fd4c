/* The Python side of parallel loops: finding the shared pool, and Ctrl-C. */
#include "../calls/module.h"

#include <stdlib.h>
#ifndef _WIN32
#include <pthread.h>
#endif

#include "parallel.h"
#include "thread_count.h"

static msimd_atomic shared_pool, main_thread;

const msimd_pool *msimd_shared_pool(void) { return (const msimd_pool *)(intptr_t)msimd_load(&shared_pool); }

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
static void find_main_thread(void) {
    Py_AddPendingCall(note_main_thread_when_called, NULL);
#ifndef _WIN32
    pthread_atfork(NULL, NULL, note_main_thread);
#endif
}

/* Publishes `candidate` in the interpreter unless a pool is there already, and returns the one that is. Extensions
 * are never unloaded, so it outlives the module that it came with. */
static const msimd_pool *agree_on_pool(const msimd_pool *candidate) {
    PyObject *shared = PyInterpreterState_GetDict(PyInterpreterState_Get());
    if (!shared) return candidate;
    PyObject *ours = PyCapsule_New((void *)candidate, MSIMD_POOL_NAME, NULL);
    PyObject *first = ours ? PyObject_CallMethod(shared, "setdefault", "sO", MSIMD_POOL_NAME, ours) : NULL;
    const msimd_pool *agreed = first ? PyCapsule_GetPointer(first, MSIMD_POOL_NAME) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(ours);
    return agreed;
}

int msimd_prepare_threads(void) {
    const msimd_pool *in_use = msimd_shared_pool(), *agreed = agree_on_pool(in_use ? in_use : &msimd_own_pool);
    if (!agreed) return -1;
    if (msimd_replace(&shared_pool, 0, (intptr_t)agreed)) find_main_thread();

    const char *setting = getenv("MSIMD_NUM_THREADS");
    if (agreed != &msimd_own_pool || !setting || !*setting || msimd_parse_thread_count(setting)) return 0;
    return PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "MSIMD_NUM_THREADS='%s' is ignored: it must be a positive integer",
                            setting);
}
