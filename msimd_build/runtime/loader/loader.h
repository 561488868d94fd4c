/* What the loader's parts share. All of it is static: every module in the process has a loader of its own. */
#ifndef MSIMD_LOADER_H
#define MSIMD_LOADER_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "selection.h"

/* What glue/loader_table.py says of the module. */
typedef struct {
    const char *name;
    const msimd_architecture *architecture;
    const msimd_variant *variants; /* best first; the last is the baseline */
    int variant_count;
    const char *select_module, *select_function; /* or NULL */
    const char *local_script;                    /* or NULL: see local.c */
    bool follows_edits;                          /* an editable kernel module, which is chosen anew at each import */
    const char *source;                          /* of a kernel module, from the loader's folder; or NULL */
    const char *manifest;
} msimd_loader;

/* Python 3.15's PySlot. */
typedef struct {
    uint16_t id, flags;
    uint32_t reserved;
    union {
        void *pointer;
        uint64_t number;
    } value;
} msimd_slot;

typedef PyObject *msimd_init_function(void);
typedef msimd_slot *msimd_export_function(void);
typedef PyObject *msimd_create_function(PyObject *spec, PyModuleDef *definition);

/* A variant that is open. */
typedef struct {
    const msimd_loader *loader;
    const char *target;
    msimd_init_function *init; /* its PyInit, or its PyModExport in that type */
} msimd_choice;

/* init.c: what the loader's PyInit and PyModExport return. Each calls the variant's function of the same name. */
static inline PyObject *msimd_load_module(const msimd_loader *loader, const char *symbol);
static inline msimd_slot *msimd_export_module(const msimd_loader *loader, const char *symbol);

/* choice.c: opens the best variant, and runs none of any other's code. False means an exception. */
static bool msimd_choose(const msimd_loader *loader, const char *symbol, msimd_choice *choice);

/* local.c: the loader, or a copy whose first variant was built on this machine. NULL means an exception. */
static const msimd_loader *msimd_with_local_variant(const msimd_loader *loader);

/* interpreting.c: whether the source should run instead, or -1 for an exception; and what PyInit then returns. */
static int msimd_is_interpreting(const msimd_loader *loader);
static PyObject *msimd_interpreted_module(const msimd_loader *loader);

/* attributes.c: arranges for __msimd_target__ and __msimd_targets__ on what a PyInit returned, which it steals. */
static PyObject *msimd_with_attributes(PyObject *result, const msimd_choice *choice);

/* attributes.c: the same, for what a PyModExport returned. */
static msimd_slot *msimd_slots_with_attributes(msimd_slot *slots, const msimd_choice *choice);

/* slots.c: a lasting copy whose create function is `*create`, which becomes the module's own, or NULL. */
static msimd_slot *msimd_copy_exported_slots(msimd_slot *slots, msimd_create_function **create);
static PyModuleDef_Slot *msimd_copy_defined_slots(PyModuleDef_Slot *slots, msimd_create_function **create);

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
