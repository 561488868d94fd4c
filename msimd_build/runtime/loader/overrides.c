/* Reads the values of MSIMD_TARGET and MSIMD_DISABLE. One setting may serve a fleet of several architectures, so
 * another architecture's names are passed over in silence. */
#include <string.h>

#include "selection.h"

/* As spelling_key in targets/names.py. */
static bool is_spelling_of(const char *key, const char *name, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (strchr("-_. \t\r\n", name[i])) continue;
        if (*key++ != (name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i])) return false;
    }
    return !*key;
}

static const msimd_name *look_up(const msimd_name *names, const char *name, size_t length, msimd_complaint *complain,
                                 void *context) {
    if (is_spelling_of("", name, length)) return NULL;
    for (; names->key; names++)
        if (is_spelling_of(names->key, name, length)) return names->foreign ? NULL : names;
    complain(context, name, length);
    return NULL;
}

static msimd_features with_implied(const msimd_architecture *architecture, msimd_features features) {
    for (int i = 0; architecture->features[i].name; i++)
        if (features >> i & 1) features |= architecture->features[i].implies;
    return features;
}

/* Of several targets, with commas between them, each is a ceiling. */
static msimd_features msimd_under_ceiling(const msimd_architecture *architecture, const char *text,
                                          msimd_complaint *complain, void *context) {
    msimd_features allowed = ~(msimd_features)0;
    while (*text) {
        size_t length = strcspn(text, "+,");
        const msimd_name *level = look_up(architecture->level_names, text, length, complain, context);
        msimd_features ceiling = level ? level->features : ~(msimd_features)0;
        for (text += length; *text == '+'; text += length) {
            length = strcspn(++text, "+,");
            const msimd_name *feature = look_up(architecture->feature_names, text, length, complain, context);
            if (feature) ceiling |= feature->features;
        }
        allowed &= with_implied(architecture, ceiling);
        if (*text) text++;
    }
    return allowed;
}

static msimd_features msimd_not_disabled(const msimd_architecture *architecture, const char *text,
                                         msimd_complaint *complain, void *context) {
    msimd_features allowed = ~(msimd_features)0;
    while (*text) {
        size_t length = strcspn(text, ",; ");
        const msimd_name *feature = look_up(architecture->feature_names, text, length, complain, context);
        if (feature) allowed &= ~feature->features;
        text += length;
        if (*text) text++;
    }
    return allowed;
}
