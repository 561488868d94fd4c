/* Portable C. From x86-64-v2 on, the compiler counts a word's bits with one instruction. */
#include "hamming.h"

#include <stdint.h>
#include <string.h>

static unsigned count_bits(uint64_t word) {
#ifdef __GNUC__
    return (unsigned)__builtin_popcountll(word);
#else
    unsigned count = 0;
    for (; word; word &= word - 1) count++;
    return count;
#endif
}

size_t hamming(const unsigned char *a, const unsigned char *b, size_t size) {
    size_t distance = 0, i = 0;
    for (uint64_t x, y; i + 8 <= size; i += 8) {
        memcpy(&x, a + i, 8);
        memcpy(&y, b + i, 8);
        distance += count_bits(x ^ y);
    }
    for (; i < size; i++) distance += count_bits(a[i] ^ b[i]);
    return distance;
}
