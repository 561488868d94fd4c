/* How many threads a parallel loop may use. */
#ifndef MSIMD_THREAD_COUNT_H
#define MSIMD_THREAD_COUNT_H

#include "../calls/portable.h"

MSIMD_BEGIN_PRIVATE

enum { MSIMD_MAX_THREADS = 1024 };

int msimd_thread_count(void);

/* The count that a variable's text asks for, or 0 if it asks for none. Of an OpenMP list such as "4,2", the first. */
int msimd_parse_thread_count(const char *text);

/* The tightest CPU quota, rounded up, of the control groups listed in the file `membership` and of their
 * ancestors, whose folders are under `mount`. MSIMD_MAX_THREADS if there is none. */
int msimd_cpu_quota(const char *membership, const char *mount);

MSIMD_END_PRIVATE
#endif
