/* All that the runtime knows of NumPy, which it is not built against and imports only to return an array. */
#include "invocation.h"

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
    static const unsigned char sizes_by_number[] = {
        1, 1, 1, sizeof(short), sizeof(short), sizeof(int), sizeof(int), sizeof(long), sizeof(long),
        sizeof(long long), sizeof(long long), sizeof(float), sizeof(double),
    };
    if ((size_t)descriptor->number >= sizeof sizes_by_number) return MSIMD_NO_DTYPE;
    return msimd_dtype_of_kind(descriptor->kind, sizes_by_number[descriptor->number]);
}

bool msimd_read_ndarray(msimd_state *state, msimd_argument *argument) {
    if ((PyObject *)Py_TYPE(argument->object) != msimd_cached(&state->familiar_ndarray)) return false;
    const ndarray_fields *array = (const ndarray_fields *)argument->object;
    msimd_view *view = &argument->view;
    argument->dtype = dtype_of(array->descriptor);
    if (argument->dtype == MSIMD_NO_DTYPE) return false;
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

/* The type itself or None, as a new reference; NULL while NumPy is not fully imported. */
static PyObject *familiar_ndarray(void) {
    PyObject *name = PyUnicode_FromString("numpy");
    PyObject *numpy = name ? PyImport_GetModule(name) : NULL;
    PyObject *version = numpy ? PyObject_GetAttrString(numpy, "__version__") : NULL;
    const char *text = version ? PyUnicode_AsUTF8AndSize(version, NULL) : NULL;
    PyObject *answer = NULL;
    if (text) {
        bool is_familiar = strncmp(text, "1.", 2) == 0 || strncmp(text, "2.", 2) == 0;
        answer = is_familiar ? PyObject_GetAttrString(numpy, "ndarray") : Py_NewRef(Py_None);
    }
    Py_XDECREF(version);
    Py_XDECREF(numpy);
    Py_XDECREF(name);
    return answer;
}

void msimd_learn_ndarray(msimd_state *state, PyObject *object) {
    /* Of the standard library's buffers, none is a number as an ndarray is, so their calls skip the search. */
    if (msimd_cached(&state->familiar_ndarray) || !PyIndex_Check(object)) return;
    if (!msimd_cache(&state->familiar_ndarray, familiar_ndarray())) PyErr_Clear();
}

/* The base of a returned array: it owns the kernel's block, and lends it as a writable buffer. */
typedef struct {
    PyObject_HEAD
    msimd_block *block;
} block_object;

static int lend_block(PyObject *self, Py_buffer *buffer, int flags) {
    msimd_block *block = ((block_object *)self)->block;
    return PyBuffer_FillInfo(buffer, self, msimd_block_data(block), (Py_ssize_t)block->bytes, 0, flags);
}

static void destroy_block(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    msimd_free_block(((block_object *)self)->block);
    PyObject_Free(self);
    Py_DECREF(type);
}

PyObject *msimd_make_block_type(void) {
    PyType_Slot slots[] = {{Py_bf_getbuffer, (void *)lend_block}, {Py_tp_dealloc, (void *)destroy_block}, {0, NULL}};
    PyType_Spec spec = {"msimd.Block", sizeof(block_object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
    return PyType_FromSpec(&spec);
}

PyObject *msimd_own_block(msimd_state *state, msimd_block *block) {
    block_object *owner = PyObject_New(block_object, (PyTypeObject *)state->block_type);
    if (owner) owner->block = block;
    else msimd_free_block(block);
    return (PyObject *)owner;
}

/* Lends an attribute of NumPy, or what calling it on `argument` gives. */
static PyObject *from_numpy(msimd_atomic *cell, const char *name, const char *argument) {
    PyObject *object = msimd_cached(cell);
    if (object) return object;
    PyObject *numpy = PyImport_ImportModule("numpy");
    if (!numpy) return NULL;
    object = argument ? PyObject_CallMethod(numpy, name, "s", argument) : PyObject_GetAttrString(numpy, name);
    Py_DECREF(numpy);
    return msimd_cache(cell, object);
}

static PyObject *make_shape(int rank, const int64_t *extents) {
    PyObject *shape = PyTuple_New(rank);
    for (int axis = 0; shape && axis < rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(extents[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) < 0) Py_CLEAR(shape);
    }
    return shape;
}

PyObject *msimd_make_ndarray(msimd_state *state, PyObject *owner, msimd_dtype dtype, int rank, const int64_t *extents) {
    PyObject *ndarray = from_numpy(&state->ndarray, "ndarray", NULL);
    PyObject *descriptor = ndarray ? from_numpy(&state->dtypes[dtype], "dtype", msimd_dtypes[dtype].name) : NULL;
    PyObject *shape = descriptor ? make_shape(rank, extents) : NULL;
    PyObject *array = shape ? PyObject_CallFunctionObjArgs(ndarray, shape, descriptor, owner, NULL) : NULL;
    Py_XDECREF(shape);
    return array;
}
