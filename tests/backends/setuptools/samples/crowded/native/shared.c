#include "level.h"

int shared(void) { return 10 * OWNER + LEVEL; }
