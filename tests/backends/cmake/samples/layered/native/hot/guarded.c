#include <immintrin.h>

#include "level.h"

/* Compiles only with AVX, and is called only after a check. */
int guarded(void) {
    volatile float level = LEVEL;
    return (int)_mm256_cvtss_f32(_mm256_sqrt_ps(_mm256_set1_ps(level * level)));
}
