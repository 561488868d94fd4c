/* The tables that describe a kernel module. glue/wrapper.py writes them, and the files beside this one act on them. */
#ifndef MSIMD_MODULE_H
#define MSIMD_MODULE_H

/* Free-threaded Python has no limited API. On Windows the build passes Py_GIL_DISABLED itself, and pyconfig.h
 * must already see Py_LIMITED_API, to choose the library. */
#ifndef _WIN32
#include <pyconfig.h>
#endif
#if !defined(Py_GIL_DISABLED) && !defined(Py_LIMITED_API)
#define Py_LIMITED_API 0x030B0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "dtype.h"

MSIMD_BEGIN_PRIVATE

enum { MSIMD_SCALAR = -1, MSIMD_ANY_RANK = -2 };

typedef struct {
    msimd_dtype dtype;
    int rank; /* or one of the two above */
    bool is_output, needs_dense;
} msimd_type;

/* A Python number, not yet converted to a parameter's type. */
typedef struct {
    enum {
        MSIMD_NOT_A_NUMBER,
        MSIMD_TRUTH,    /* in .i */
        MSIMD_SIGNED,   /* in .i */
        MSIMD_UNSIGNED, /* in .u, above INT64_MAX */
        MSIMD_HUGE,     /* an integer beyond 64 bits, in .f64: rounded, perhaps to infinity */
        MSIMD_REAL,     /* in .f64 */
    } kind;
    msimd_word value;
} msimd_number;

typedef struct {
    const char *name;
    msimd_number default_value;
} msimd_parameter;

typedef struct {
    int input, output;
} msimd_pair;

typedef struct {
    msimd_entry *entry;
    const msimd_type *parameters, *results;
    int result_count;
    bool returns_tuple;
    const msimd_pair *in_place;
    int in_place_count;
} msimd_specialisation;

typedef struct {
    PyMethodDef method;
    const msimd_parameter *parameters;
    int parameter_count, positional_only_count, positional_count;
    const msimd_specialisation *specialisations;
    int specialisation_count;
    /* For a signature that a built-in function cannot carry: a Python expression, which takes the built-in function
     * and gives a function with that signature to stand in for it. */
    const char *stand_in;
} msimd_kernel;

typedef struct {
    const char *name;
    msimd_number number;
    const char *digits; /* of a huge integer */
} msimd_constant;

/* Each list ends with a null name. */
typedef struct {
    const char *name, *doc;
    msimd_kernel *kernels;
    const msimd_constant *constants;
    const char *const *exported; /* NULL without __all__ */
    int (*prepare_threads)(void);
} msimd_module;

extern const msimd_module msimd_this_module;

PyObject *msimd_module_definition(void);
int msimd_prepare_threads(void);
PyObject *msimd_invoke(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keywords,
                       const msimd_kernel *kernel);

/* A built-in function has no closure, so each kernel needs a C function of its own. */
#define MSIMD_DEFINE_METHOD(function, kernel)                                                                   \
    static PyObject *function(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keywords) { \
        return msimd_invoke(module, values, count, keywords, &kernel);                                          \
    }
#define MSIMD_METHOD(name, function, doc) \
    {name, (PyCFunction)(void (*)(void))function, METH_FASTCALL | METH_KEYWORDS, doc}

MSIMD_END_PRIVATE
#endif
