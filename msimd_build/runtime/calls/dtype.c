#include "dtype.h"

const msimd_dtype_facts msimd_dtypes[MSIMD_NO_DTYPE] = {
    [MSIMD_BOOL] = {"bool", 'b', 1, 0, 1},
    [MSIMD_I8] = {"int8", 'i', 1, INT8_MIN, INT8_MAX},
    [MSIMD_I16] = {"int16", 'i', 2, INT16_MIN, INT16_MAX},
    [MSIMD_I32] = {"int32", 'i', 4, INT32_MIN, INT32_MAX},
    [MSIMD_I64] = {"int64", 'i', 8, INT64_MIN, INT64_MAX},
    [MSIMD_U8] = {"uint8", 'u', 1, 0, UINT8_MAX},
    [MSIMD_U16] = {"uint16", 'u', 2, 0, UINT16_MAX},
    [MSIMD_U32] = {"uint32", 'u', 4, 0, UINT32_MAX},
    [MSIMD_U64] = {"uint64", 'u', 8, 0, UINT64_MAX},
    [MSIMD_F16] = {"float16", 'f', 2, 0, 0},
    [MSIMD_BF16] = {"bfloat16", 'f', 2, 0, 0},
    [MSIMD_F32] = {"float32", 'f', 4, 0, 0},
    [MSIMD_F64] = {"float64", 'f', 8, 0, 0},
    [MSIMD_C64] = {"complex64", 'c', 8, 0, 0},
    [MSIMD_C128] = {"complex128", 'c', 16, 0, 0},
};

msimd_dtype msimd_dtype_of_kind(char kind, int64_t size) {
    int dtype = kind == 'f' ? MSIMD_F16 : kind == 'u' ? MSIMD_U8 : MSIMD_BOOL;
    while (dtype < MSIMD_NO_DTYPE && (msimd_dtypes[dtype].kind != kind || msimd_dtypes[dtype].size != size)) dtype++;
    return (msimd_dtype)dtype;
}

bool msimd_is_swapped(char order) {
    const uint16_t one = 1;
    bool little_endian = *(const char *)&one;
    return little_endian ? order == '>' || order == '!' : order == '<';
}

/* A letter's size depends on the platform and the prefix, and ctypes gets it wrong, so only its kind is taken. */
char msimd_parse_format(const char *format, bool *swapped) {
    if (!format) format = "B";
    *swapped = msimd_is_swapped(*format);
    switch (*format) {
    case '@': case '=': case '<': case '>': case '!': case '^': format++;
    }
    if (*format == '1') format++;
    if (*format == 'Z') return format[1] && !format[2] ? 'c' : 0;
    if (!format[0] || format[1]) return 0;
    switch (*format) {
    case '?': return 'b';
    case 'b': case 'h': case 'i': case 'l': case 'q': case 'n': return 'i';
    case 'B': case 'H': case 'I': case 'L': case 'Q': case 'N': case 'c': return 'u';
    case 'e': case 'f': case 'd': case 'g': return 'f';
    case 'F': case 'D': case 'G': return 'c';
    default: return 0;
    }
}
