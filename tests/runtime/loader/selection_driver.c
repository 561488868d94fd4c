/* Feeds the selection functions one made-up machine a line, and prints what they make of it. The line has, between
 * tabs: the probe's words, XCR0, Darwin's release, its AVX-512 flag, MSIMD_TARGET, MSIMD_DISABLE, and each variant. */
#include <stdio.h>
#include <stdlib.h>

#include "loader/overrides.c"
#include "loader/selection.c"

#include "table.h"

static void complain(void *context, const char *name, size_t length) {
    (void)context;
    printf("%.*s\t", (int)length, name);
}

static uint64_t number(char **line) { return strtoull(strsep(line, "\t"), NULL, 0); }

int main(void) {
    static char buffer[1 << 16];
    while (fgets(buffer, sizeof buffer, stdin)) {
        char *line = buffer;
        msimd_probe probe = {0};
        for (int i = 0; i < MSIMD_WORD_COUNT; i++) probe.words[i] = number(&line);
        probe.xcr0 = number(&line);
        probe.darwin_release = (int)number(&line);
        probe.darwin_avx512 = number(&line);
        /* Copies of the exact size, so that the sanitizer sees a read past the end. */
        char *ceiling = strdup(strsep(&line, "\t")), *disabled = strdup(strsep(&line, "\t"));
        msimd_features allowed = msimd_under_ceiling(&this_architecture, ceiling, complain, NULL);
        allowed &= msimd_not_disabled(&this_architecture, disabled, complain, NULL);
        free(ceiling);
        free(disabled);
        msimd_variant variants[128] = {0};
        int count = 0;
        while (line) variants[count++].needs = number(&line);
        printf("%d\n", msimd_next_variant(variants, count, 0, msimd_usable(&this_architecture, &probe), allowed));
    }
    return 0;
}
