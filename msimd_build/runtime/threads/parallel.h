/* What msimd_parallel needs of the interpreter, besides msimd_detach. interpreter.c gives it. */
#ifndef MSIMD_PARALLEL_H
#define MSIMD_PARALLEL_H

#include "../interrupts/interrupts.h"
#include "pool.h"

MSIMD_BEGIN_PRIVATE

const msimd_pool *msimd_shared_pool(void);

MSIMD_END_PRIVATE
#endif
