/* Runs another system's part of probe.c here. The arguments stand for the system's answers, as NAME=VALUE. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **answers;

static const char *answer_to(const char *name) {
    for (char **each = answers; *each; each++)
        if (strcspn(*each, "=") == strlen(name) && !strncmp(*each, name, strlen(name))) return strchr(*each, '=') + 1;
    return NULL;
}

int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size) {
    const char *answer = answer_to(name);
    if (!answer || new_value || new_size) return -1;
    if (*size == sizeof(int)) *(int *)value = atoi(answer);
    else snprintf(value, *size, "%s", answer);
    return 0;
}

typedef uint32_t DWORD;

int IsProcessorFeaturePresent(DWORD feature) {
    char name[16];
    snprintf(name, sizeof name, "%u", feature);
    return answer_to(name) != NULL;
}

#include "pretend.h" /* the macros of the other system */

#include "loader/probe.c"
#include "loader/overrides.c"
#include "loader/selection.c"

#include "table.h"

int main(int count, char **arguments) {
    (void)count, (void)msimd_under_ceiling, (void)msimd_not_disabled, (void)msimd_next_variant;
    answers = arguments + 1;
    msimd_probe probe = {0};
    msimd_read_cpu(&this_architecture, &probe);
    msimd_features usable = msimd_usable(&this_architecture, &probe);
    for (int i = 0; features[i].name; i++)
        if (usable >> i & 1) puts(features[i].name);
    return 0;
}
