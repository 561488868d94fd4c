#pragma once

/* Without LZCNT, the wide variant's code would run, and give another value. */
static inline int significant_bits(unsigned long long value) { return 64 - __builtin_clzll(value); }

#ifdef __AVX2__
#define IS_WIDE 1
#else
#define IS_WIDE 0
#endif
