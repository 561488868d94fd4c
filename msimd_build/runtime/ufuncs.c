/* What a module with a @ufunc needs besides calls.c. */
#include "calls/module.h" /* Python.h comes before any system header. */

#include "ufuncs/creation.c"
#include "ufuncs/inner_loop.c"
