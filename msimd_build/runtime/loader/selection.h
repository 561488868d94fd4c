/* Which variants may run, as pure functions of what the probe saw. Nothing here needs Python or a particular CPU. */
#ifndef MSIMD_SELECTION_H
#define MSIMD_SELECTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t msimd_features; /* bit i stands for features[i] of the architecture */

/* Word in targets/features.py. */
typedef enum {
    MSIMD_CPUID_1_ECX,
    MSIMD_CPUID_1_EDX,
    MSIMD_CPUID_7_EBX,
    MSIMD_CPUID_7_ECX,
    MSIMD_CPUID_7_EDX,
    MSIMD_CPUID_7_1_EAX,
    MSIMD_CPUID_80000001_ECX,
    MSIMD_HWCAP,
    MSIMD_HWCAP2,
    MSIMD_WORD_COUNT
} msimd_cpu_word;

typedef struct {
    const char *name;
    msimd_features implies;
    msimd_cpu_word word;
    int bit;
    uint64_t xcr0;
    const char *sysctl;
    int windows;
} msimd_feature;

/* A name that the environment may use, in lower case and without punctuation. */
typedef struct {
    const char *key;
    msimd_features features;
    bool foreign; /* It belongs to another architecture. */
} msimd_name;

/* Each array ends with a null name. A feature implies only earlier ones. */
typedef struct {
    const msimd_feature *features;
    msimd_features floor;
    const msimd_name *level_names, *feature_names;
} msimd_architecture;

/* The machine's raw answers. On Arm, every system's are put in the form of Linux's. */
typedef struct {
    uint64_t words[MSIMD_WORD_COUNT];
    uint64_t xcr0;
    int darwin_release; /* 100 * major + minor, or 0 on other systems */
    bool darwin_avx512;
} msimd_probe;

typedef struct {
    const char *target, *file;
    msimd_features needs;
} msimd_variant;

/* Hears of a name that means nothing. It is not null-terminated. */
typedef void msimd_complaint(void *context, const char *name, size_t length);

/* The features that both the CPU and the operating system support, with all that they imply. */
static msimd_features msimd_usable(const msimd_architecture *architecture, const msimd_probe *probe);

/* The features that a value of MSIMD_TARGET, or of MSIMD_DISABLE, leaves allowed. */
static msimd_features msimd_under_ceiling(const msimd_architecture *, const char *text, msimd_complaint *, void *);
static msimd_features msimd_not_disabled(const msimd_architecture *, const char *text, msimd_complaint *, void *);

/* The first variant from `start` on that may run, or `count`. The last, the baseline, need only be usable. */
static int msimd_next_variant(const msimd_variant *variants, int count, int start, msimd_features usable,
                              msimd_features allowed);

#endif
