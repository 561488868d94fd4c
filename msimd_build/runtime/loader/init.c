/* The loader's PyInit. It may be called many times, and by several interpreters at once. */
#include "loader.h"

#include "../calls/portable.h"

/* A process gets one variant of a module: pybind11 and nanobind register their types globally. */
static const msimd_choice *settled_choice(const msimd_loader *loader) {
    enum { OPEN, WRITING, SETTLED };
    static msimd_atomic state;
    static msimd_choice settled;
    if (msimd_load(&state) == OPEN) {
        msimd_choice choice; /* Choosing runs Python code, so no lock may be held. */
        if (!(loader = msimd_with_local_variant(loader)) || !msimd_choose(loader, &choice)) return NULL;
        if (msimd_replace(&state, OPEN, WRITING)) {
            settled = choice;
            msimd_store(&state, SETTLED);
        }
    }
    while (msimd_load(&state) != SETTLED) {}
    return &settled;
}

static PyObject *msimd_load_module(const msimd_loader *loader) {
    (void)*(const volatile char *)loader->manifest; /* Only tools read it, and the linker must not discard it. */
    const msimd_choice *choice = settled_choice(loader);
    return choice ? msimd_with_attributes(choice->init(), choice) : NULL;
}
