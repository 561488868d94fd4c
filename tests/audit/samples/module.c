/* Stands in for a variant, or with MANIFEST for a loader. It needs no headers or libraries, so it links for any system. */
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

EXPORT void *PyInit_fast(void) { return 0; }

#ifdef MANIFEST
EXPORT const char manifest[] = MANIFEST;
#else
/* Vectorised, this takes AVX2 on x86-64 and dotprod on Arm where the target has them. */
EXPORT int dot(const signed char *a, const signed char *b, long long count) {
    int sum = 0;
    for (long long i = 0; i < count; i++) sum += a[i] * b[i];
#ifdef __ARM_FEATURE_DOTPROD
    __asm__ volatile("sdot v0.4s, v1.16b, v2.16b" ::: "v0");
#endif
    return sum;
}
#endif

#ifdef ASSEMBLY
EXPORT __attribute__((noinline)) void planted(void) { __asm__ volatile(ASSEMBLY); }
#endif

#ifdef CONSTRUCTOR
static volatile int constructed;
__attribute__((constructor)) static void construct(void) {
    planted();
    constructed = 1;
}
#endif
