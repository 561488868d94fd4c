/* What every kernel module needs to be called. One translation unit builds in half the time of its parts, and
 * lets the steps of a call be inlined. The other .c files beside this one are linked only where they are used. */
#include "calls/module.h" /* Python.h comes before any system header. */

#include "calls/arrays.c"
#include "calls/call.c"
#include "calls/dlpack.c"
#include "calls/dtype.c"
#include "calls/errors.c"
#include "calls/invoke.c"
#include "calls/messages.c"
#include "calls/module.c"
#include "calls/ndarray.c"
#include "calls/overlap.c"
#include "calls/read_only.c"
#include "calls/results.c"
#include "calls/scalars.c"
#include "calls/signature.c"
#include "calls/subclasses.c"
#include "calls/view.c"
#include "interrupts/polling.c"
#include "interrupts/signals.c"
