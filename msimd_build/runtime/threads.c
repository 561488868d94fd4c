/* What a kernel module with parallel loops needs besides calls.c, as one translation unit. */
#define _CRT_SECURE_NO_WARNINGS 1 /* getenv and fopen */
#include "threads/interpreter.c" /* Python.h comes before any system header. */

#include "threads/limit.c"
#include "threads/parallel.c"
#include "threads/pool.c"
#include "threads/thread_count.c"
#ifdef _WIN32
#include "threads/windows.c"
#else
#include "threads/posix.c"
#endif
