/* Reads NumPy's arrays. The runtime is not built against NumPy, and does not import it for this. */
#include "steps.h"

#include <string.h>

/* NumPy spends longer describing an array through the buffer protocol than the rest of a small call takes. These
 * leading fields are part of the ABI of both NumPy 1 and NumPy 2; any other version goes through the protocol. */
typedef struct {
    PyObject_HEAD
    PyObject *scalar_type;
    char kind, letter, byte_order, flags;
    int number;
} descriptor_fields;

typedef struct {
    PyObject_HEAD
    char *data;
    int rank;
    Py_ssize_t *extents, *strides;
    PyObject *base;
    const descriptor_fields *descriptor;
    unsigned flags;
} ndarray_fields;

static const unsigned WRITABLE = 0x400, WARNS_ON_WRITE = 1u << 31;

static msimd_dtype dtype_of(const descriptor_fields *descriptor) {
    enum { LONG = sizeof(long) == 8 ? MSIMD_I64 : MSIMD_I32, ULONG = LONG - MSIMD_I8 + MSIMD_U8, HALF = 23 };
    static const unsigned char by_number[] = {
        MSIMD_BOOL, MSIMD_I8,  MSIMD_U8,  MSIMD_I16, MSIMD_U16, MSIMD_I32,      MSIMD_U32, LONG,
        ULONG,      MSIMD_I64, MSIMD_U64, MSIMD_F32, MSIMD_F64, MSIMD_NO_DTYPE, MSIMD_C64, MSIMD_C128,
    };
    if ((size_t)descriptor->number < sizeof by_number) return (msimd_dtype)by_number[descriptor->number];
    return descriptor->number == HALF ? MSIMD_F16 : MSIMD_NO_DTYPE;
}

static const ndarray_fields *fields_of(msimd_state *state, PyObject *object) {
    return (PyObject *)Py_TYPE(object) == msimd_cached(&state->familiar_ndarray) ? (ndarray_fields *)object : NULL;
}

static inline bool read_fields(const ndarray_fields *array, msimd_dtype dtype, msimd_argument *argument) {
    msimd_view *view = &argument->view;
    if ((argument->dtype = dtype) == MSIMD_NO_DTYPE) return false;
    argument->is_read_only = (array->flags & (WRITABLE | WARNS_ON_WRITE)) != WRITABLE;
    view->swapped = array->descriptor->byte_order != '=' && msimd_is_swapped(array->descriptor->byte_order);
    view->data = array->data;
    view->rank = array->rank;
    for (int axis = 0; axis < array->rank; axis++) {
        view->extents[axis] = array->extents[axis];
        view->strides[axis] = array->strides[axis];
    }
    return true;
}

MSIMD_INLINE bool msimd_read_ndarray(msimd_state *state, msimd_argument *argument) {
    const ndarray_fields *array = fields_of(state, argument->object);
    return array && read_fields(array, dtype_of(array->descriptor), argument);
}

static PyObject *if_imported(const char *module_name, const char *name) {
    PyObject *key = PyUnicode_FromString(module_name);
    PyObject *module = key ? PyImport_GetModule(key) : NULL;
    PyObject *attribute = module ? PyObject_GetAttrString(module, name) : NULL;
    PyErr_Clear();
    Py_XDECREF(module);
    Py_XDECREF(key);
    return attribute;
}

/* The type itself or None, as a new reference; NULL while NumPy is not fully imported. */
static PyObject *familiar_ndarray(void) {
    PyObject *version = if_imported("numpy", "__version__");
    const char *text = version ? PyUnicode_AsUTF8AndSize(version, NULL) : NULL;
    PyObject *answer = NULL;
    if (text) {
        bool is_familiar = strncmp(text, "1.", 2) == 0 || strncmp(text, "2.", 2) == 0;
        answer = is_familiar ? if_imported("numpy", "ndarray") : Py_NewRef(Py_None);
    }
    Py_XDECREF(version);
    return answer;
}

/* The first that a module meets, or one of bfloat16, which other packages add to NumPy and no buffer can describe. */
static bool read_other_ndarray(msimd_state *state, msimd_argument *argument) {
    /* Of the standard library's buffers, none is a number as an ndarray is, so their calls skip the search. */
    if (!PyIndex_Check(argument->object)) return false;
    if (!msimd_cached(&state->familiar_ndarray) && !msimd_cache(&state->familiar_ndarray, familiar_ndarray()))
        PyErr_Clear();
    const ndarray_fields *array = fields_of(state, argument->object);
    if (!array) return false;
    PyObject *name = PyType_GetName((PyTypeObject *)array->descriptor->scalar_type);
    bool is_bfloat = name && PyUnicode_CompareWithASCIIString(name, msimd_dtypes[MSIMD_BF16].name) == 0;
    PyErr_Clear();
    Py_XDECREF(name);
    return read_fields(array, is_bfloat ? MSIMD_BF16 : dtype_of(array->descriptor), argument);
}
