/* The loader's PyInit and PyModExport. Each may be called many times, and by several interpreters at once. */
#include "loader.h"

#include "../calls/portable.h"

static bool choose_now(const msimd_loader *loader, const char *symbol, msimd_choice *choice) {
    return (loader = msimd_with_local_variant(loader)) && msimd_choose(loader, symbol, choice);
}

/* A process gets one variant of a module: pybind11 and nanobind register their types globally. */
static bool choose_once(const msimd_loader *loader, const char *symbol, msimd_choice *choice) {
    enum { OPEN, WRITING, SETTLED };
    static msimd_atomic state;
    static msimd_choice settled;
    if (msimd_load(&state) == OPEN) {
        if (!choose_now(loader, symbol, choice)) return false; /* It runs Python code, so no lock may be held. */
        if (msimd_replace(&state, OPEN, WRITING)) {
            settled = *choice;
            msimd_store(&state, SETTLED);
        }
    }
    while (msimd_load(&state) != SETTLED) {}
    *choice = settled;
    return true;
}

static bool choose(const msimd_loader *loader, const char *symbol, msimd_choice *choice) {
    (void)*(const volatile char *)loader->manifest; /* Only tools read it, and the linker must not discard it. */
    return loader->follows_edits ? choose_now(loader, symbol, choice) : choose_once(loader, symbol, choice);
}

static inline PyObject *msimd_load_module(const msimd_loader *loader, const char *symbol) {
    int is_interpreting = msimd_is_interpreting(loader);
    if (is_interpreting) return is_interpreting < 0 ? NULL : msimd_interpreted_module(loader);
    msimd_choice choice;
    return choose(loader, symbol, &choice) ? msimd_with_attributes(choice.init(), &choice) : NULL;
}

static inline msimd_slot *msimd_export_module(const msimd_loader *loader, const char *symbol) {
    msimd_choice choice;
    if (!choose(loader, symbol, &choice)) return NULL;
    return msimd_slots_with_attributes(((msimd_export_function *)(void (*)(void))choice.init)(), &choice);
}
