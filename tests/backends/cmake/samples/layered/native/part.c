#include "level.h"

int PART(void) { return LEVEL; }
