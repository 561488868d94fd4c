#include "level.h"
#ifdef __AVX2__
#include "only_wide.h"
#else
#define BONUS 0
#endif

int deep(void);

int hot(void) { return LEVEL + FROM_THE_FOLDER + FROM_DEFINITIONS + BONUS; }
int through_hot(void) { return deep(); }
