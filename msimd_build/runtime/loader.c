/* The loader: the extension that stands under a module's real name, chooses a variant and hands over to it.
 * glue/loader_table.py writes the file that includes this one. It must be compiled for the architecture's floor. */
#include "loader/loader.h" /* Python.h comes before any system header. */

#include "loader/attributes.c"
#include "loader/choice.c"
#include "loader/init.c"
#include "loader/interpreting.c"
#include "loader/local.c"
#include "loader/overrides.c"
#include "loader/probe.c"
#include "loader/selection.c"
#include "loader/slots.c"
#ifdef _WIN32
#include "loader/system_windows.c"
#else
#include "loader/system_posix.c"
#endif
