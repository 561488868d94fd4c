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
    bool is_output, is_returned; /* whether the kernel stores into it, and whether the result may view it */
    /* The loosest that the kernel can take. MSIMD_AS_GIVEN is dense, and must be so without a copy. */
    enum { MSIMD_DENSE, MSIMD_DENSE_ROWS, MSIMD_STRIDED, MSIMD_AS_GIVEN } layout;
} msimd_type;

/* A Python number, not yet converted to a parameter's type. */
typedef struct {
    enum {
        MSIMD_NOT_A_NUMBER,
        MSIMD_TRUTH,    /* in .i */
        MSIMD_SIGNED,   /* in .i */
        MSIMD_UNSIGNED, /* in .u, above INT64_MAX */
        MSIMD_HUGE,     /* an integer beyond 64 bits or a real beyond a double, in .f64: perhaps infinite */
        MSIMD_REAL,     /* in .f64 */
        MSIMD_COMPLEX,  /* in .f64, and in `imaginary` */
    } kind;
    msimd_word value, imaginary;
} msimd_number;

typedef struct {
    const char *name;
    bool has_default;
    msimd_number default_value;
} msimd_parameter;

typedef struct {
    int input, output;
} msimd_pair;

/* The class of a named tuple. */
typedef struct {
    const char *module, *name;
    const char *const *fields;
} msimd_class;

typedef struct msimd_invocation msimd_invocation;
typedef struct msimd_result msimd_result;

/* Makes an object of the next words of a call's results. A module links only those that its tables name. */
typedef PyObject *msimd_converter(msimd_invocation *self, const msimd_result *result);

struct msimd_result {
    msimd_converter *convert;
    msimd_dtype dtype;
    int rank;
    int word_count;
    int count; /* of a tuple's items, or a union's */
    const msimd_result *items;
    const msimd_class *named;
    const char *text;
};

/* In calls.c, structures.c and returned_arrays.c. The last goes round the whole of any result that has an array. */
msimd_converter msimd_return_none, msimd_return_scalar, msimd_return_tuple;
msimd_converter msimd_return_text, msimd_return_named_tuple, msimd_return_list, msimd_return_union;
msimd_converter msimd_return_array, msimd_return_with_arrays;

typedef struct {
    msimd_entry *entry;
    const msimd_type *parameters;
    const msimd_result *result;
    const msimd_pair *in_place;
    int in_place_count;
    bool has_outputs;
    bool relies_on_order; /* some array is MSIMD_AS_GIVEN */
} msimd_specialisation;

/* The steps that a kernel with casting="safe" takes in its own way. */
typedef struct {
    bool (*read_sequence)(msimd_invocation *self, int position);
    bool (*choose_specialisation)(msimd_invocation *self);
} msimd_casting;

extern const msimd_casting msimd_safe_casting;

typedef struct msimd_form msimd_form;

/* One that takes only scalars and arrays has specialisations. Any other has forms, and msimd_invoke_form calls it. */
typedef struct {
    PyMethodDef method;
    const msimd_parameter *parameters;
    int parameter_count, positional_only_count, positional_count;
    const msimd_specialisation *specialisations;
    int specialisation_count;
    int word_count; /* the most that one of them needs, for its arguments and its result */
    const msimd_casting *casting;
    const msimd_form *forms;
    int form_count;
    const char *const *expected;     /* with forms: what each parameter takes, in words */
    const Py_buffer *default_arrays; /* likewise, or NULL; with no `buf` for a parameter that has none */
    /* For a signature that a built-in function cannot carry: a Python expression, which takes the built-in function
     * and gives a function with that signature to stand in for it. */
    const char *stand_in;
} msimd_kernel;

/* What an argument must look like. */
typedef struct msimd_pattern {
    enum {
        MSIMD_A_NUMBER, MSIMD_AN_ARRAY, MSIMD_A_LIST, MSIMD_A_TUPLE,
        MSIMD_IS_NONE, MSIMD_IS_TEXT, MSIMD_IS_INTEGER, MSIMD_IS_TRUTH,
    } kind;
    bool is_default;   /* the parameter's default looks like this */
    int count;         /* of a tuple's items */
    msimd_dtype dtype; /* of a list's */
    const struct msimd_pattern *items;
    const msimd_class *named;
    const char *text;
    int64_t number;
} msimd_pattern;

/* A pattern for each parameter, and the kernel whose parameters are the scalars and arrays in them. That takes a list
 * as an array, and then returns a tuple: its own result, and for each list the new items or None. */
struct msimd_form {
    const msimd_pattern *patterns;
    msimd_kernel flat;
    const int *lists; /* their positions among its parameters */
    int list_count;
};

/* An operand of a ufunc's loop is an array, whose first axis is the one that NumPy loops over. */
typedef struct {
    const struct msimd_ufunc *ufunc;
    msimd_specialisation plain;
    msimd_specialisation fold; /* its first operand is one element, and then each result in turn; or no entry */
} msimd_loop;

typedef struct msimd_ufunc {
    const char *name, *doc, *signature;
    int input_count, operand_count;
    const int *axes; /* each operand's core axes, as NumPy numbers their names, and then -1 */
    const msimd_loop *loops;
    int loop_count;
    msimd_number identity;
    bool is_reorderable;
    /* NumPy keeps pointers to these, which have a place for each loop, or for each operand of each. */
    void *const *data;
    void (**functions)(void);
    char *type_numbers;
} msimd_ufunc;

typedef struct {
    const char *name;
    msimd_number number;
    const char *digits; /* of a huge integer */
} msimd_constant;

/* Each list ends with a null name. */
typedef struct {
    PyModuleDef definition; /* first, so that a module leads to its table; msimd_module_definition fills it in */
    const char *name, *doc;
    msimd_kernel *kernels;
    const msimd_ufunc *ufuncs;
    int (*add_ufuncs)(PyObject *module); /* or NULL */
    const msimd_constant *constants;
    const char *const *exported; /* NULL without __all__ */
    const char *const *compiled_in; /* the names whose values the kernels hold, or NULL */
    int (*prepare)(PyObject *module); /* the last step of making the module, or NULL */
    const char *threadpoolctl_script; /* the text of threads/threadpoolctl_hook.py, or NULL */
} msimd_module;

static inline const msimd_module *msimd_table_of(PyObject *module) { return (msimd_module *)PyModule_GetDef(module); }

PyObject *msimd_module_definition(msimd_module *table);
int msimd_protect_constants(PyObject *module);
int msimd_prepare_threads(PyObject *module);
int msimd_add_ufuncs(PyObject *module);

typedef PyObject *msimd_invoker(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keywords,
                                const msimd_kernel *kernel);
msimd_invoker msimd_invoke, msimd_invoke_form;

/* A built-in function has no closure, so each kernel needs a C function of its own. */
#define MSIMD_DEFINE_METHOD(function, invoke, kernel)                                                            \
    static PyObject *function(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keywords) { \
        return invoke(module, values, count, keywords, &kernel);                                                 \
    }
#define MSIMD_METHOD(name, function, doc) \
    {name, (PyCFunction)(void (*)(void))function, METH_FASTCALL | METH_KEYWORDS, doc}

MSIMD_END_PRIVATE
#endif
