/* A thread's record of floating-point exceptions. The registers are used directly where we know them, for speed. */
#ifndef MSIMD_FLOAT_FLAGS_H
#define MSIMD_FLOAT_FLAGS_H

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#include <xmmintrin.h>

typedef unsigned msimd_float_flags;
static inline void msimd_save_float_flags(msimd_float_flags *flags) { *flags = _mm_getcsr(); }
static inline void msimd_restore_float_flags(const msimd_float_flags *flags) {
    enum { INEXACT = 0x20 }; /* NumPy ignores it, and writing the register is slow. */
    if ((_mm_getcsr() ^ *flags) & ~(unsigned)INEXACT) _mm_setcsr(*flags);
}

#elif defined(__aarch64__) && defined(__GNUC__)
typedef unsigned long long msimd_float_flags;
static inline void msimd_save_float_flags(msimd_float_flags *flags) { __asm__ volatile("mrs %0, fpsr" : "=r"(*flags)); }
static inline void msimd_restore_float_flags(const msimd_float_flags *flags) {
    __asm__ volatile("msr fpsr, %0" ::"r"(*flags));
}

#else
#include <fenv.h>

typedef fexcept_t msimd_float_flags;
static inline void msimd_save_float_flags(msimd_float_flags *flags) { fegetexceptflag(flags, FE_ALL_EXCEPT); }
static inline void msimd_restore_float_flags(const msimd_float_flags *flags) { fesetexceptflag(flags, FE_ALL_EXCEPT); }
#endif

#endif
