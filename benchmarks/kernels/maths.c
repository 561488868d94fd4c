/* glibc's functions over an array. Compiled plainly they are scalar calls; with -ffast-math, calls to libmvec. */
#include <math.h>

#define OVER_ARRAY(symbol, type, function)                                  \
    void symbol(const type *restrict x, type *restrict out, long length) {  \
        for (long i = 0; i < length; i++)                                   \
            out[i] = function(x[i]);                                        \
    }
#define BOTH_TYPES(name) OVER_ARRAY(name##_float32, float, name##f) OVER_ARRAY(name##_float64, double, name)

BOTH_TYPES(exp)
BOTH_TYPES(log)
BOTH_TYPES(sin)
BOTH_TYPES(tanh)
