#include "level.h"

int library_level(void) { return LEVEL; }
