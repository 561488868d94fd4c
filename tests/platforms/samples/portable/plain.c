/* An ordinary extension, which knows nothing of msimd-build. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#ifdef VENDORED
int vendored_answer(void);
#else
static int vendored_answer(void) { return 0; }
#endif

#if defined(__AVX512F__)
#define WIDEST "avx512f"
#elif defined(__AVX2__)
#define WIDEST "avx2"
#elif defined(__ARM_FEATURE_SVE2)
#define WIDEST "sve2"
#elif defined(__ARM_FEATURE_SVE)
#define WIDEST "sve"
#elif defined(__ARM_FEATURE_MATMUL_INT8)
#define WIDEST "i8mm"
#elif defined(__ARM_FEATURE_DOTPROD)
#define WIDEST "dotprod"
#else
#define WIDEST "floor"
#endif

/* MinGW's GCC spills a vector to a stack slot that it takes to be aligned, and is not. Debian's is patched, so this
 * spells out what the others emit. */
static void spill(void) {
#if defined(__MINGW32__) && defined(__AVX__)
    static _Alignas(32) char stack[64];
    __asm__ volatile("vmovaps %%ymm0, (%0)" : : "r"(stack + 16) : "memory");
#endif
}

static PyObject *describe(PyObject *module, PyObject *unused) { return Py_BuildValue("si", WIDEST, vendored_answer()); }

/* A compiler would fuse this multiply-add if it were allowed to. */
static PyObject *polynomial(PyObject *module, PyObject *arguments) {
    const unsigned char *bytes;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(arguments, "y#", &bytes, &length)) return NULL;
    spill();
    float sum = 0;
    for (Py_ssize_t i = 0; i < length; i++) sum = sum * 0.999f + bytes[i];
    return PyFloat_FromDouble(sum);
}

static PyMethodDef methods[] = {
    {"describe", describe, METH_NOARGS, NULL},
    {"polynomial", polynomial, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "plain", NULL, 0, methods, slots};

PyMODINIT_FUNC PyInit_plain(void) { return PyModuleDef_Init(&definition); }

#if defined(__APPLE__) && defined(__aarch64__)
#include <arm_neon.h>

/* Apple's compiler takes these with no flag. */
int32x4_t dot(int32x4_t sum, int8x16_t a) { return vdotq_s32(sum, a, a); }
uint8x16_t encrypt_round(uint8x16_t data, uint8x16_t key) { return vaeseq_u8(data, key); }
float16x8_t add_halves(float16x8_t a, float16x8_t b) { return vaddq_f16(a, b); }
uint8x16_t xor_three(uint8x16_t a, uint8x16_t b, uint8x16_t c) { return veor3q_u8(a, b, c); }
int increment(int *count) { return __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST); }
#endif
