/* A thread's rounding and flush-to-zero settings, which must not differ between the threads of a loop. */
#ifndef MSIMD_FLOAT_MODE_H
#define MSIMD_FLOAT_MODE_H

/* The registers are used directly where we know them, since <fenv.h> would make every module link libm. */
#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#include <xmmintrin.h>

typedef unsigned msimd_float_mode;
static inline void msimd_get_float_mode(msimd_float_mode *mode) { *mode = _mm_getcsr(); }
static inline void msimd_set_float_mode(const msimd_float_mode *mode) { _mm_setcsr(*mode); }

#elif defined(__aarch64__) && defined(__GNUC__)
typedef unsigned long long msimd_float_mode;
static inline void msimd_get_float_mode(msimd_float_mode *mode) { __asm__ volatile("mrs %0, fpcr" : "=r"(*mode)); }
static inline void msimd_set_float_mode(const msimd_float_mode *mode) { __asm__ volatile("msr fpcr, %0" ::"r"(*mode)); }

#else
#include <fenv.h>

typedef fenv_t msimd_float_mode;
static inline void msimd_get_float_mode(msimd_float_mode *mode) { fegetenv(mode); }
static inline void msimd_set_float_mode(const msimd_float_mode *mode) { fesetenv(mode); }
#endif

#endif
