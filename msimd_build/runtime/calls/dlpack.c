/* Arrays that offer DLPack and no buffer. Their capsule is never marked as used, so it lets them go when it dies. */
#include "steps.h"

/* The layouts of DLPack 1, and of the versions before it. */
typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    const int64_t *extents, *strides; /* in elements; no strides mean C's order */
    uint64_t byte_offset;
} tensor_fields;

typedef struct {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
    tensor_fields tensor;
} versioned_tensor_fields;

enum { TENSOR_IS_READ_ONLY = 1, TENSOR_IS_COPIED = 2 };

static bool offers_dlpack(PyObject *object) {
    return PyObject_HasAttrString((PyObject *)Py_TYPE(object), "__dlpack__");
}

/* The CPU's own memory, which may have been pinned for a GPU. */
static bool is_in_main_memory(long device_type) { return device_type == 1 || device_type == 3 || device_type == 11; }

static bool is_elsewhere(PyObject *object) {
    PyObject *device = PyObject_CallMethod(object, "__dlpack_device__", NULL);
    PyObject *type = device ? PySequence_GetItem(device, 0) : NULL;
    long number = type ? PyLong_AsLong(type) : -1;
    PyErr_Clear(); /* The tensor itself will say. */
    Py_XDECREF(type);
    Py_XDECREF(device);
    return number != -1 && !is_in_main_memory(number);
}

static bool claims(PyObject *object, const char *name, bool is_method) {
    PyObject *answer = is_method ? PyObject_CallMethod(object, name, NULL) : PyObject_GetAttrString(object, name);
    bool is_true = answer == Py_True;
    PyErr_Clear();
    Py_XDECREF(answer);
    return is_true;
}

static const char *hindrance(PyObject *object) {
    if (is_elsewhere(object)) return "is on another device, and kernels run on the CPU; move it there first";
    if (claims(object, "requires_grad", false))
        return "requires a gradient, which a kernel would lose; pass its .detach(), as in a torch.autograd.Function";
    if (claims(object, "is_neg", true)) /* PyTorch exports such a view with the wrong sign. */
        return "is negated lazily, so its memory has the opposite sign; pass its .resolve_neg()";
    return NULL;
}

static PyObject *export_capsule(PyObject *object) {
    PyObject *method = PyObject_GetAttrString(object, "__dlpack__");
    PyObject *nothing = method ? PyTuple_New(0) : NULL;
    PyObject *keywords = nothing ? Py_BuildValue("{s(ii)}", "max_version", 1, 0) : NULL;
    PyObject *capsule = keywords ? PyObject_Call(method, nothing, keywords) : NULL;
    if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* It may be older than the keyword. */
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    Py_XDECREF(keywords);
    Py_XDECREF(nothing);
    Py_XDECREF(method);
    return capsule;
}

/* The old format has no flag, so there an array is read-only unless Python can assign to its items. */
static const tensor_fields *open_capsule(PyObject *capsule, PyObject *object, bool *is_read_only) {
    const tensor_fields *tensor = NULL;
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const versioned_tensor_fields *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (versioned->major == 1) {
            *is_read_only = versioned->flags & (TENSOR_IS_READ_ONLY | TENSOR_IS_COPIED);
            tensor = &versioned->tensor;
        }
    } else if (PyCapsule_IsValid(capsule, "dltensor")) {
        *is_read_only = !PyType_GetSlot(Py_TYPE(object), Py_mp_ass_subscript);
        tensor = PyCapsule_GetPointer(capsule, "dltensor");
    }
    if (tensor && is_in_main_memory(tensor->device_type) && (uint32_t)tensor->rank <= MSIMD_MAX_RANK) return tensor;
    PyErr_SetString(PyExc_BufferError, "its __dlpack__() gave no tensor of DLPack 1 in the CPU's memory");
    return NULL;
}

static msimd_dtype dtype_of_tensor(const tensor_fields *tensor) {
    static const char kinds[] = {'i', 'u', 'f', 0, 'B', 'c', 'b'};
    if (tensor->type_code >= sizeof kinds || tensor->lanes != 1 || tensor->bits % 8) return MSIMD_NO_DTYPE;
    char kind = kinds[tensor->type_code];
    return kind == 'B' && tensor->bits == 16 ? MSIMD_BF16 : msimd_dtype_of_kind(kind, tensor->bits / 8);
}

static bool reject_tensor(msimd_invocation *self, int position) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) return false;
    PyObject *refusal = msimd_take_exception();
    msimd_reject(self, position, PyExc_TypeError, "cannot be used as an array: %S", refusal);
    Py_XDECREF(refusal);
    return false;
}

static bool read_dlpack(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    const char *complaint = hindrance(argument->object);
    if (complaint) return msimd_reject(self, position, PyExc_TypeError, "%s", complaint);
    PyObject *capsule = argument->keeper = export_capsule(argument->object);
    const tensor_fields *tensor = capsule ? open_capsule(capsule, argument->object, &argument->is_read_only) : NULL;
    if (!tensor) return reject_tensor(self, position);

    msimd_view *view = &argument->view;
    argument->dtype = dtype_of_tensor(tensor);
    view->data = (char *)((uintptr_t)tensor->data + tensor->byte_offset);
    view->rank = tensor->rank;
    view->swapped = false;
    uint64_t item_size = tensor->bits / 8, dense_stride = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->extents[axis] = tensor->extents[axis];
        view->strides[axis] = (int64_t)(item_size * (tensor->strides ? (uint64_t)tensor->strides[axis] : dense_stride));
        dense_stride *= (uint64_t)tensor->extents[axis];
    }
    return true;
}

static char kind_of_tensor(PyObject *object, msimd_dtype *dtype) {
    bool is_read_only;
    PyObject *capsule = hindrance(object) ? NULL : export_capsule(object);
    const tensor_fields *tensor = capsule ? open_capsule(capsule, object, &is_read_only) : NULL;
    *dtype = tensor && tensor->rank == 0 ? dtype_of_tensor(tensor) : MSIMD_NO_DTYPE;
    PyErr_Clear();
    Py_XDECREF(capsule);
    return *dtype == MSIMD_NO_DTYPE ? 0 : msimd_dtypes[*dtype].kind;
}
