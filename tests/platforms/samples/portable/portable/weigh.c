#include <stdint.h>

/* More arguments, of more kinds, than any calling convention passes in registers. */
double weigh(const uint8_t *x, int64_t length, float a, int32_t b, double c, int8_t d, float e, uint16_t f, int64_t g,
             double h, int8_t i, int16_t j, uint8_t k) {
    double sum = 0;
    for (int64_t index = 0; index < length; index++) sum = sum * 0.5 + x[index];
    return sum + a + 2.0 * b + 3 * c + 5 * d + 7.0 * e + 11 * f + 13.0 * (double)g + 17 * h + 19 * i + 23 * j + 29 * k;
}
