#if defined(__AVX2__)
#define LEVEL 3
#elif defined(__SSE4_2__)
#define LEVEL 2
#else
#define LEVEL 1
#endif
