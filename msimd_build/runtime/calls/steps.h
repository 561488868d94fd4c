/* The steps that invoke.c takes every call through. Only calls.c has them, so they can be compiled in place. */
#ifndef MSIMD_STEPS_H
#define MSIMD_STEPS_H

#include "invocation.h"

/* scalars.c */
static bool read_scalar(msimd_invocation *self, int position);
static bool pass_scalar(msimd_invocation *self, int position); /* leaves the words in the argument's number */
static int scalar_affinity(const msimd_argument *argument, msimd_dtype dtype); /* negative if it does not fit */

/* signature.c */
static bool choose_specialisation(msimd_invocation *self);

/* arrays.c */
static bool check_outputs(msimd_invocation *self);
static bool check_orders(msimd_invocation *self);
static bool pass_array(msimd_invocation *self, int position, msimd_array *array); /* false: the call has failed */

/* dlpack.c */
static bool offers_dlpack(PyObject *object);
static const char *hindrance(PyObject *object); /* why a kernel cannot use a tensor's memory, or NULL */
static bool read_dlpack(msimd_invocation *self, int position);
static char kind_of_tensor(PyObject *object, msimd_dtype *dtype); /* 0 unless it has no axes; never raises */

/* ndarray.c */
static PyObject *if_imported(const char *module, const char *name); /* a new reference or NULL; never raises */
static bool read_other_ndarray(msimd_state *state, msimd_argument *argument); /* like msimd_read_ndarray, but slow */

#endif
