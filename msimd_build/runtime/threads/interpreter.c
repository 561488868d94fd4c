/* The Python side of parallel loops: finding the shared pool. */
#include "../calls/module.h"

#include <stdlib.h>

#include "interpreter.h"
#include "parallel.h"
#include "thread_count.h"

static msimd_atomic shared_pool;

static const msimd_pool *agreed_pool(void) { return (const msimd_pool *)(intptr_t)msimd_load(&shared_pool); }

/* The agreed pool may come from a module that is too old to know of limits, so they are applied on the way to it. */
static int limited_count(void) { return msimd_within_limit(agreed_pool()->thread_count()); }
static void pass_offer(msimd_offer *offer) { agreed_pool()->offer(offer); }
static bool pass_withdrawal(msimd_offer *offer) { return agreed_pool()->withdraw(offer); }

const msimd_pool *msimd_shared_pool(void) {
    static const msimd_pool limited = {limited_count, pass_offer, pass_withdrawal};
    return &limited;
}

void *msimd_agree_on(const char *name, void *candidate) {
    PyObject *shared = PyInterpreterState_GetDict(PyInterpreterState_Get());
    if (!shared) return candidate;
    PyObject *ours = PyCapsule_New(candidate, name, NULL);
    PyObject *first = ours ? PyObject_CallMethod(shared, "setdefault", "sO", name, ours) : NULL;
    void *agreed = first ? PyCapsule_GetPointer(first, name) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(ours);
    return agreed;
}

int msimd_prepare_threads(PyObject *module) {
    const msimd_pool *in_use = agreed_pool();
    const msimd_pool *agreed = msimd_agree_on(MSIMD_POOL_NAME, (void *)(in_use ? in_use : &msimd_own_pool));
    if (!agreed) return -1;
    msimd_replace(&shared_pool, 0, (intptr_t)agreed);
    if (msimd_prepare_limit(module) < 0) return -1;

    const char *setting = getenv("MSIMD_NUM_THREADS");
    if (agreed != &msimd_own_pool || !setting || !*setting || msimd_parse_thread_count(setting)) return 0;
    return PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "MSIMD_NUM_THREADS='%s' is ignored: it must be a positive integer",
                            setting);
}
