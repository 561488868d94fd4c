/* From the machine's answers to a variant. */
#include "selection.h"

/* The kinds of register that survive a context switch. */
static uint64_t saved_state(const msimd_probe *probe) {
    enum { AVX512_STATE = 0xE0, MACOS_12_2 = 2103 };
    if (!probe->darwin_release) return probe->xcr0;
    /* macOS sets these bits only once a thread has used AVX-512. Before 12.2 a signal corrupted the mask registers. */
    bool avx512 = probe->darwin_avx512 && probe->darwin_release >= MACOS_12_2;
    return (probe->xcr0 & ~(uint64_t)AVX512_STATE) | (avx512 ? AVX512_STATE : 0);
}

static msimd_features msimd_usable(const msimd_architecture *architecture, const msimd_probe *probe) {
    uint64_t state = saved_state(probe);
    msimd_features usable = architecture->floor; /* The loader itself is running. */
    for (int i = 0; architecture->features[i].name; i++) {
        const msimd_feature *feature = &architecture->features[i];
        bool reported = probe->words[feature->word] >> feature->bit & 1;
        if (reported && !(feature->xcr0 & ~state) && !(feature->implies & ~usable)) usable |= (msimd_features)1 << i;
    }
    return usable;
}

static int msimd_next_variant(const msimd_variant *variants, int count, int start, msimd_features usable,
                              msimd_features allowed) {
    for (int i = start; i < count; i++)
        if (!(variants[i].needs & ~(i == count - 1 ? usable : usable & allowed))) return i;
    return count;
}
