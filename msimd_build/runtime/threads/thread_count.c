#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"
#include "thread_count.h"

enum { PATH_SIZE = 4096 };

int msimd_parse_thread_count(const char *text) {
    if (!text) return 0;
    char *end;
    long count = strtol(text, &end, 10);
    while (isspace((unsigned char)*end)) end++;
    return count > 0 && (*end == '\0' || *end == ',') ? (int)msimd_min(count, MSIMD_MAX_THREADS) : 0;
}

/* Reads up to two integers, and leaves alone those that are not there. */
static void read_integers(const char *folder, const char *name, long long *first, long long *second) {
    char path[2 * PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file) return;
    if (fscanf(file, "%lld %lld", first, second) < 1) *first = 0;
    fclose(file);
}

static int64_t quota_of_group(const char *folder, bool is_version_2) {
    long long quota = 0, period = 0, unused;
    if (is_version_2) {
        read_integers(folder, "cpu.max", &quota, &period);
    } else {
        read_integers(folder, "cpu.cfs_quota_us", &quota, &unused);
        read_integers(folder, "cpu.cfs_period_us", &period, &unused);
    }
    return quota > 0 && period > 0 ? (quota - 1) / period + 1 : MSIMD_MAX_THREADS;
}

static bool lists_cpu(const char *controllers) {
    for (const char *at = controllers; (at = strstr(at, "cpu")) != NULL; at++)
        if ((at == controllers || at[-1] == ',') && (at[3] == ',' || at[3] == '\0')) return true;
    return false;
}

/* A line is "number:controllers:path". In a container the path may be the host's while the mount shows only the
 * container's group, at its root; walking up finds that too. */
static int64_t quota_of_line(char *line, const char *mount) {
    char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group) return MSIMD_MAX_THREADS;
    *group++ = '\0';
    group[strcspn(group, "\n")] = '\0';
    bool is_version_2 = *controllers == '\0';
    if (!is_version_2 && !lists_cpu(controllers)) return MSIMD_MAX_THREADS;

    int64_t tightest = MSIMD_MAX_THREADS;
    for (;;) {
        char folder[PATH_SIZE];
        if (snprintf(folder, sizeof folder, "%s%s%s", mount, is_version_2 ? "" : "/cpu", group) < PATH_SIZE)
            tightest = msimd_min(tightest, quota_of_group(folder, is_version_2));
        char *last_slash = strrchr(group, '/');
        if (!last_slash) return tightest;
        *last_slash = '\0';
    }
}

int msimd_cpu_quota(const char *membership, const char *mount) {
    int64_t tightest = MSIMD_MAX_THREADS;
    FILE *file = fopen(membership, "r");
    if (file) {
        char line[PATH_SIZE];
        while (fgets(line, sizeof line, file)) tightest = msimd_min(tightest, quota_of_line(line, mount));
        fclose(file);
    }
    return (int)tightest;
}

int msimd_thread_count(void) {
    int count = msimd_parse_thread_count(getenv("MSIMD_NUM_THREADS"));
    if (!count) count = msimd_parse_thread_count(getenv("OMP_NUM_THREADS"));
    if (count) return count;
    int quota = MSIMD_MAX_THREADS;
#ifdef __linux__
    quota = msimd_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
#endif
    return (int)msimd_min(msimd_allowed_cpus(), quota);
}
