/* What compilers spell differently: symbol visibility and atomic integers. Include it after the system's headers. */
#ifndef MSIMD_PORTABLE_H
#define MSIMD_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every module has its own copy of the runtime, and must not bind to another's under RTLD_GLOBAL. */
#if defined(__GNUC__) && !defined(_WIN32) && !defined(__CYGWIN__)
#define MSIMD_BEGIN_PRIVATE _Pragma("GCC visibility push(hidden)")
#define MSIMD_END_PRIVATE _Pragma("GCC visibility pop")
#else
#define MSIMD_BEGIN_PRIVATE
#define MSIMD_END_PRIVATE
#endif

/* For the steps of every call, which other translation units may use as well. */
#if defined(__GNUC__)
#define MSIMD_INLINE __attribute__((always_inline)) inline
#else
#define MSIMD_INLINE
#endif

MSIMD_BEGIN_PRIVATE
#include "../kernel_abi.h"
MSIMD_END_PRIVATE

/* All operations are sequentially consistent. msimd_add returns the value from before. */
#if defined(_MSC_VER) && !defined(__clang__) /* <stdatomic.h> is behind an experimental flag there. */
#include <intrin.h>

typedef volatile int64_t msimd_atomic;

static inline bool msimd_replace(msimd_atomic *cell, int64_t old, int64_t value) {
    return _InterlockedCompareExchange64(cell, value, old) == old;
}
static inline int64_t msimd_load(msimd_atomic *cell) { return _InterlockedCompareExchange64(cell, 0, 0); }
static inline int64_t msimd_add(msimd_atomic *cell, int64_t amount) {
    int64_t old;
    do old = *cell;
    while (!msimd_replace(cell, old, old + amount));
    return old;
}
static inline void msimd_store(msimd_atomic *cell, int64_t value) {
    while (!msimd_replace(cell, *cell, value)) {}
}
#else
#include <stdatomic.h>

typedef _Atomic int64_t msimd_atomic;

static inline bool msimd_replace(msimd_atomic *cell, int64_t old, int64_t value) {
    return atomic_compare_exchange_strong(cell, &old, value);
}
static inline int64_t msimd_load(msimd_atomic *cell) { return atomic_load(cell); }
static inline int64_t msimd_add(msimd_atomic *cell, int64_t amount) { return atomic_fetch_add(cell, amount); }
static inline void msimd_store(msimd_atomic *cell, int64_t value) { atomic_store(cell, value); }
#endif

static inline int64_t msimd_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t msimd_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t msimd_abs(int64_t a) { return a < 0 ? -a : a; }

#endif
