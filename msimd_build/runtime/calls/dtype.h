/* The scalar types, and their spellings in the buffer protocol. */
#ifndef MSIMD_DTYPE_H
#define MSIMD_DTYPE_H

#include "portable.h"

MSIMD_BEGIN_PRIVATE

typedef enum {
    MSIMD_BOOL,
    MSIMD_I8, MSIMD_I16, MSIMD_I32, MSIMD_I64,
    MSIMD_U8, MSIMD_U16, MSIMD_U32, MSIMD_U64,
    MSIMD_F16, MSIMD_BF16, MSIMD_F32, MSIMD_F64,
    MSIMD_C64, MSIMD_C128,
    MSIMD_NO_DTYPE, /* none of ours */
} msimd_dtype;

typedef struct {
    const char *name; /* NumPy's, since callers know that one */
    char kind;        /* NumPy's too: b, i, u, f or c */
    int size;
    int64_t min;
    uint64_t max;
} msimd_dtype_facts;

extern const msimd_dtype_facts msimd_dtypes[MSIMD_NO_DTYPE];

/* A float of two bytes is IEEE 754's. */
msimd_dtype msimd_dtype_of_kind(char kind, int64_t size);

/* Whether a byte order, written as in the struct module, is not this machine's. */
bool msimd_is_swapped(char order);

/* The kind of a buffer's elements, or 0 if they are not numbers. */
char msimd_parse_format(const char *format, bool *swapped);

MSIMD_END_PRIVATE
#endif
