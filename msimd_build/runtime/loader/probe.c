/* Asks the CPU and the operating system what they support. It decides nothing: selection.c does. */
#include "selection.h"

#if defined(_WIN32)
#include <windows.h>
#elif defined(__APPLE__)
#include <stdio.h>
#include <sys/sysctl.h>

static inline bool sysctl_is_set(const char *name) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 && value;
}
#endif

#if defined(__x86_64__) || defined(_M_X64)

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} cpuid_leaf;

#if defined(_MSC_VER) && !defined(__clang__)
#include <immintrin.h>
#include <intrin.h>

static cpuid_leaf read_cpuid(uint32_t leaf, uint32_t subleaf) {
    int r[4];
    __cpuidex(r, (int)leaf, (int)subleaf);
    return (cpuid_leaf){(uint32_t)r[0], (uint32_t)r[1], (uint32_t)r[2], (uint32_t)r[3]};
}
static uint64_t read_xcr0(void) { return _xgetbv(0); }
#else
static cpuid_leaf read_cpuid(uint32_t leaf, uint32_t subleaf) {
    cpuid_leaf r;
    __asm__ volatile("cpuid" : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx) : "a"(leaf), "c"(subleaf));
    return r;
}
static uint64_t read_xcr0(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0)); /* volatile keeps it behind its guard */
    return (uint64_t)high << 32 | low;
}
#endif

static void msimd_read_cpu(const msimd_architecture *architecture, msimd_probe *probe) {
    enum { OSXSAVE = 1 << 27 };
    (void)architecture;
    cpuid_leaf basic = read_cpuid(1, 0);
    probe->words[MSIMD_CPUID_1_ECX] = basic.ecx;
    probe->words[MSIMD_CPUID_1_EDX] = basic.edx;
    if (basic.ecx & OSXSAVE) probe->xcr0 = read_xcr0();
    if (read_cpuid(0, 0).eax >= 7) { /* A leaf past the last answers with another's bits. */
        cpuid_leaf extended = read_cpuid(7, 0);
        probe->words[MSIMD_CPUID_7_EBX] = extended.ebx;
        probe->words[MSIMD_CPUID_7_ECX] = extended.ecx;
        probe->words[MSIMD_CPUID_7_EDX] = extended.edx;
        if (extended.eax >= 1) probe->words[MSIMD_CPUID_7_1_EAX] = read_cpuid(7, 1).eax;
    }
    probe->words[MSIMD_CPUID_80000001_ECX] = read_cpuid(0x80000001, 0).ecx; /* Every x86-64 has this leaf. */
#ifdef __APPLE__
    char release[64] = "";
    size_t size = sizeof release - 1;
    int major = 1, minor = 0;
    if (sysctlbyname("kern.osrelease", release, &size, NULL, 0) == 0) sscanf(release, "%d.%d", &major, &minor);
    probe->darwin_release = 100 * major + minor;
    probe->darwin_avx512 = sysctl_is_set("hw.optional.avx512f");
#endif
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

static void msimd_read_cpu(const msimd_architecture *architecture, msimd_probe *probe) {
    (void)architecture;
    probe->words[MSIMD_HWCAP] = getauxval(AT_HWCAP);
    probe->words[MSIMD_HWCAP2] = getauxval(AT_HWCAP2);
}

#elif (defined(__aarch64__) || defined(_M_ARM64)) && (defined(__APPLE__) || defined(_WIN32))

static void msimd_read_cpu(const msimd_architecture *architecture, msimd_probe *probe) {
    for (const msimd_feature *feature = architecture->features; feature->name; feature++) {
#ifdef __APPLE__
        bool reported = feature->sysctl && sysctl_is_set(feature->sysctl);
#else
        bool reported = feature->windows && IsProcessorFeaturePresent((DWORD)feature->windows);
#endif
        probe->words[feature->word] |= (uint64_t)reported << feature->bit;
    }
}

#else /* With no way to ask, only the floor is proved. */

static void msimd_read_cpu(const msimd_architecture *architecture, msimd_probe *probe) {
    (void)architecture;
    (void)probe;
}

#endif
