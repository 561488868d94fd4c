#include <immintrin.h>

// Runs when the file is opened, before Python has called anything.
static int construct() {
    volatile int one = 1;
#ifdef __AVX2__
    return _mm256_extract_epi32(_mm256_slli_epi32(_mm256_set1_epi32(one), 8), 7);
#else
    return one << 7;
#endif
}

extern "C" {
int constructed = construct();
}
