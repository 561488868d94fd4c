#ifndef MSIMD_INNER_LOOP_H
#define MSIMD_INNER_LOOP_H

#include "../calls/invocation.h"

MSIMD_BEGIN_PRIVATE

/* NumPy's PyUFuncGenericFunction, whose `data` is a msimd_loop. */
void msimd_inner_loop(char **operands, const Py_ssize_t *lengths, const Py_ssize_t *steps, void *data);

MSIMD_END_PRIVATE
#endif
