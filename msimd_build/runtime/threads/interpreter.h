/* What interpreter.c and limit.c need of each other. */
#ifndef MSIMD_INTERPRETER_H
#define MSIMD_INTERPRETER_H

#include "../calls/module.h"

MSIMD_BEGIN_PRIVATE

/* Publishes `candidate` in the interpreter unless something has that name already, and returns what has it. NULL
 * means an exception. Extensions are never unloaded, so it outlives the module that it came with. */
void *msimd_agree_on(const char *name, void *candidate);

int msimd_prepare_limit(PyObject *module);
int msimd_within_limit(int count); /* It needs no GIL. */

MSIMD_END_PRIVATE
#endif
