/* What the loader's parts share. All of it is static: every module in the process has a loader of its own. */
#ifndef MSIMD_LOADER_H
#define MSIMD_LOADER_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "selection.h"

/* What glue/loader_table.py says of the module. */
typedef struct {
    const char *name, *init_symbol;
    const msimd_architecture *architecture;
    const msimd_variant *variants; /* best first; the last is the baseline */
    int variant_count;
    const char *select_module, *select_function; /* or NULL */
    const char *local_script;                    /* or NULL: see local.c */
    const char *manifest;
} msimd_loader;

typedef PyObject *msimd_init_function(void);

/* A variant that is open. */
typedef struct {
    const msimd_loader *loader;
    const char *target;
    msimd_init_function *init;
} msimd_choice;

/* init.c: what the loader's PyInit returns. */
static PyObject *msimd_load_module(const msimd_loader *loader);

/* choice.c: opens the best variant, and runs none of any other's code. False means an exception. */
static bool msimd_choose(const msimd_loader *loader, msimd_choice *choice);

/* local.c: the loader, or a copy whose first variant was built on this machine. NULL means an exception. */
static const msimd_loader *msimd_with_local_variant(const msimd_loader *loader);

/* attributes.c: arranges for __msimd_target__ and __msimd_targets__ on what a PyInit returned, which it steals. */
static PyObject *msimd_with_attributes(PyObject *result, const msimd_choice *choice);

/* probe.c: fills a zeroed probe. */
static void msimd_read_cpu(const msimd_architecture *architecture, msimd_probe *probe);

/* system_*.c: the loader's own file, as a new str. */
static PyObject *msimd_own_path(void);

/* system_*.c: a function of a library, whose path is absolute or from the loader's own folder. If there is none, it
 * gives the reason as a new str, or else sets an exception. */
static msimd_init_function *msimd_open_beside(const char *file, const char *symbol, PyObject **reason);

/* system_*.c: the variable's value as new bytes, which are empty if it is not set. */
static PyObject *msimd_environment(const char *name);

#endif
