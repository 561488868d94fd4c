/* Replaces search.quantised_dot, and is compiled only for the variants that have AVX-512 VNNI. */
#include <immintrin.h>
#include <stdint.h>

int32_t quantised_dot_vnni(const uint8_t *x, int64_t x_length, const int8_t *y, int64_t y_length) {
    int64_t length = x_length < y_length ? x_length : y_length, i = 0;
    __m512i sums = _mm512_setzero_si512();
    for (; i + 64 <= length; i += 64)
        sums = _mm512_dpbusd_epi32(sums, _mm512_loadu_si512(x + i), _mm512_loadu_si512(y + i));
    __mmask64 tail = (UINT64_C(1) << (length - i)) - 1;
    sums = _mm512_dpbusd_epi32(sums, _mm512_maskz_loadu_epi8(tail, x + i), _mm512_maskz_loadu_epi8(tail, y + i));
    return _mm512_reduce_add_epi32(sums);
}
