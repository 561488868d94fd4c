/* Makes numpy.ufunc objects with no header of NumPy's, through the tables of functions that it offers to extensions. */
#include "inner_loop.h"

/* Their places, and the constants below, are part of the ABI of both NumPy 1 and NumPy 2. */
enum { ABI_VERSION_IN_ARRAY_API = 0, MAKE_IN_UFUNC_API = 42, NEWEST_KNOWN_ABI = 0x02000000 };
enum { NO_IDENTITY = -1, REORDERABLE = -2, HAS_IDENTITY = -3 };

typedef PyObject *ufunc_maker(void (**functions)(void), void *const *data, const char *types, int loop_count,
                              int input_count, int output_count, int identity, const char *name, const char *doc,
                              int unused, const char *signature, PyObject *identity_value);

/* The start of NumPy's PyUFuncObject. */
typedef struct {
    PyObject_HEAD
    int counts[4];
    void *loops[2];
    int loop_counts[2];
    void *description[6];
    int core_counts[2];
    void *core_and_hooks[8];
    uint32_t *operand_flags;
} ufunc_object;

/* A gufunc may read its outputs, or leave parts of them. Where NumPy must convert one, it would otherwise pass the
 * loop a buffer that it has not filled. */
static void keep_outputs(PyObject *made, const msimd_ufunc *ufunc) {
    enum {
        READ_AND_WRITE = 0x00010000, ALIGNED = 0x00100000, COPY_BACK = 0x00800000, ALLOCATE = 0x01000000,
        NO_SUBTYPE = 0x02000000, NO_BROADCAST = 0x08000000, ELEMENTWISE_OVERLAP = 0x40000000,
    };
    for (int i = ufunc->input_count; i < ufunc->operand_count; i++)
        ((ufunc_object *)made)->operand_flags[i] =
            READ_AND_WRITE | ALIGNED | COPY_BACK | ALLOCATE | NO_SUBTYPE | NO_BROADCAST | ELEMENTWISE_OVERLAP;
}

static char type_number(msimd_dtype dtype) {
    enum { LONG = sizeof(long) == 8 ? 7 : 9 }; /* or else long long */
    static const char numbers[MSIMD_NO_DTYPE] = {
        [MSIMD_BOOL] = 0, [MSIMD_I8] = 1,     [MSIMD_U8] = 2,         [MSIMD_I16] = 3,  [MSIMD_U16] = 4,
        [MSIMD_I32] = 5,  [MSIMD_U32] = 6,    [MSIMD_I64] = LONG,     [MSIMD_U64] = LONG + 1,
        [MSIMD_F32] = 11, [MSIMD_F64] = 12,   [MSIMD_C64] = 14,       [MSIMD_C128] = 15, [MSIMD_F16] = 23,
    };
    return numbers[dtype];
}

static void **api_table(PyObject *core, const char *name) {
    PyObject *capsule = PyObject_GetAttrString(core, name);
    void **table = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    return table;
}

static PyObject *import_numpy_core(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *version = numpy ? PyObject_GetAttrString(numpy, "__version__") : NULL;
    const char *text = version ? PyUnicode_AsUTF8AndSize(version, NULL) : NULL;
    PyObject *core = NULL;
    if (text)
        core = PyImport_ImportModule(text[0] == '1' && text[1] == '.' ? "numpy.core._multiarray_umath"
                                                                      : "numpy._core._multiarray_umath");
    Py_XDECREF(version);
    Py_XDECREF(numpy);
    return core;
}

static ufunc_maker *find_maker(const char *module_name) {
    PyObject *core = import_numpy_core();
    void **arrays = core ? api_table(core, "_ARRAY_API") : NULL;
    void **ufuncs = arrays ? api_table(core, "_UFUNC_API") : NULL;
    Py_XDECREF(core);
    if (!ufuncs) return NULL;
    unsigned version = ((unsigned (*)(void))arrays[ABI_VERSION_IN_ARRAY_API])();
    if (version <= NEWEST_KNOWN_ABI) return (ufunc_maker *)ufuncs[MAKE_IN_UFUNC_API];
    PyErr_Format(PyExc_ImportError,
                 "the ufuncs of %s were built for NumPy 1 and 2, and this NumPy has a later ABI (0x%x): "
                 "upgrade the package, or install numpy<3",
                 module_name, (int)version);
    return NULL;
}

static PyObject *make_ufunc(ufunc_maker *make, const msimd_ufunc *ufunc) {
    char *number = ufunc->type_numbers;
    for (int i = 0; i < ufunc->loop_count; i++) {
        ufunc->functions[i] = (void (*)(void))msimd_inner_loop;
        for (int operand = 0; operand < ufunc->operand_count; operand++)
            *number++ = type_number(ufunc->loops[i].plain.parameters[operand].dtype);
    }
    bool has_identity = ufunc->identity.kind != MSIMD_NOT_A_NUMBER;
    PyObject *identity = has_identity ? msimd_make_number(&ufunc->identity) : NULL;
    if (has_identity && !identity) return NULL;
    PyObject *made = make(ufunc->functions, ufunc->data, ufunc->type_numbers, ufunc->loop_count, ufunc->input_count,
                          ufunc->operand_count - ufunc->input_count,
                          has_identity ? HAS_IDENTITY : ufunc->is_reorderable ? REORDERABLE : NO_IDENTITY, ufunc->name,
                          ufunc->doc, 0, ufunc->signature, identity);
    Py_XDECREF(identity);
    if (made && ufunc->signature) keep_outputs(made, ufunc);
    return made;
}

/* Before NumPy 2.2 a ufunc takes no attributes, and pickle finds it by searching the modules. */
static void name_home(PyObject *ufunc, PyObject *module) {
    PyObject *home = PyModule_GetNameObject(module), *name = home ? PyObject_GetAttrString(ufunc, "__name__") : NULL;
    if (!name || PyObject_SetAttrString(ufunc, "__module__", home) < 0 ||
        PyObject_SetAttrString(ufunc, "__qualname__", name) < 0)
        PyErr_Clear();
    Py_XDECREF(name);
    Py_XDECREF(home);
}

int msimd_add_ufuncs(PyObject *module) {
    const msimd_module *table = msimd_table_of(module);
    ufunc_maker *make = find_maker(table->name);
    int status = make ? 0 : -1;
    for (const msimd_ufunc *ufunc = table->ufuncs; status == 0 && ufunc->name; ufunc++) {
        PyObject *made = make_ufunc(make, ufunc);
        if (made) name_home(made, module);
        status = PyModule_AddObjectRef(module, ufunc->name, made);
        Py_XDECREF(made);
    }
    return status;
}
