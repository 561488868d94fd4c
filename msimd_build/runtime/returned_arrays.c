/* The arrays among a kernel's results. Each becomes an ndarray over the memory that it views, which it keeps alive. */
#include "calls/invocation.h"

#include <stdlib.h>
#include <string.h>

/* The base of a returned array. It holds a kernel's block or an argument, and lends that memory as a buffer. */
typedef struct {
    PyObject_HEAD
    char *start;
    Py_ssize_t bytes;
    bool is_read_only;
    msimd_block *block;
    PyObject *keeper;
    Py_buffer buffer; /* held if its `obj` is set */
} memory_object;

/* A stretch of memory that results may view: one of the call's blocks, or else an argument. */
typedef struct {
    msimd_block *block;
    memory_object *memory; /* once a result views it */
} owner;

enum { OWNERS_ON_STACK = 24, REMEMBERED = 8, MOST_WORDS = 1 + 2 * 8 };

/* After `return a, a` there is one object. */
typedef struct {
    const msimd_result *type;
    msimd_word words[MOST_WORDS];
    PyObject *array;
} earlier_result;

struct msimd_owners {
    owner *blocks, *arguments; /* the blocks by rising address */
    size_t block_count;
    earlier_result earlier[REMEMBERED];
    int earlier_count;
};

static int lend_memory(PyObject *object, Py_buffer *buffer, int flags) {
    memory_object *memory = (memory_object *)object;
    return PyBuffer_FillInfo(buffer, object, memory->start, memory->bytes, memory->is_read_only, flags);
}

static void destroy_memory(PyObject *object) {
    memory_object *memory = (memory_object *)object;
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (memory->block) msimd_free_block(memory->block);
    if (memory->buffer.obj) PyBuffer_Release(&memory->buffer);
    Py_XDECREF(memory->keeper);
    PyObject_Free(object);
    Py_DECREF(type);
}

static memory_object *new_memory(msimd_state *state, uintptr_t start, uintptr_t end) {
    PyObject *type = msimd_cached(&state->memory_type);
    if (!type) {
        PyType_Slot slots[] = {{Py_bf_getbuffer, (void *)lend_memory}, {Py_tp_dealloc, (void *)destroy_memory}, {0}};
        PyType_Spec spec = {"msimd.Memory", sizeof(memory_object), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
        if (!(type = msimd_cache(&state->memory_type, PyType_FromSpec(&spec)))) return NULL;
    }
    memory_object *memory = PyObject_New(memory_object, (PyTypeObject *)type);
    if (!memory) return NULL;
    memory->start = (char *)start, memory->bytes = (Py_ssize_t)(end - start), memory->is_read_only = false;
    memory->block = NULL, memory->keeper = memory->buffer.obj = NULL;
    return memory;
}

static memory_object *memory_of_block(msimd_state *state, owner *held) {
    uintptr_t start = (uintptr_t)msimd_block_data(held->block);
    if (!held->memory && (held->memory = new_memory(state, start, start + (uintptr_t)held->block->bytes)))
        held->memory->block = held->block;
    return held->memory;
}

/* It takes the argument's buffer over, so that a bytearray, say, cannot move while it is viewed. */
static memory_object *memory_of_argument(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    owner *held = &self->owners->arguments[position];
    if (!held->memory && (held->memory = new_memory(self->state, argument->view.low, argument->view.high))) {
        held->memory->is_read_only = argument->is_read_only;
        held->memory->keeper = Py_NewRef(argument->keeper ? argument->keeper : argument->object);
        if (argument->buffer.obj) held->memory->buffer = argument->buffer, argument->buffer.obj = NULL;
    }
    return held->memory;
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

static PyObject *make_integers(int count, const int64_t *integers) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(integers[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

/* NumPy reads a lone length faster than a tuple. */
static PyObject *make_shape(const msimd_view *view) {
    return view->rank == 1 ? PyLong_FromLongLong(view->extents[0]) : make_integers(view->rank, view->extents);
}

/* With no `memory`, NumPy allocates it. */
static PyObject *make_ndarray(msimd_state *state, memory_object *memory, msimd_dtype dtype, const msimd_view *view) {
    PyObject *ndarray = from_numpy(&state->ndarray, "ndarray", NULL);
    PyObject *native = ndarray ? from_numpy(&state->dtypes[dtype], "dtype", msimd_dtypes[dtype].name) : NULL;
    if (!native) return NULL;
    PyObject *descriptor = view->swapped ? PyObject_CallMethod(native, "newbyteorder", NULL) : Py_NewRef(native);
    PyObject *shape = descriptor ? make_shape(view) : NULL;
    PyObject *array = NULL;
    if (shape && (!memory || view->size == 0 || (view->is_dense && view->data == memory->start)))
        array = PyObject_CallFunctionObjArgs(ndarray, shape, descriptor, memory, NULL);
    else if (shape)
        array = PyObject_CallFunction(ndarray, "OOOnN", shape, descriptor, memory,
                                      (Py_ssize_t)(view->data - memory->start),
                                      make_integers(view->rank, view->strides));
    Py_XDECREF(shape);
    Py_XDECREF(descriptor);
    return array;
}

static PyObject *view_of_argument(msimd_invocation *self, int position, msimd_dtype dtype, const msimd_view *view) {
    msimd_argument *argument = &self->arguments[position];
    PyObject *ndarray = from_numpy(&self->state->ndarray, "ndarray", NULL);
    if (!ndarray) return NULL;
    bool is_whole = dtype == argument->dtype && msimd_same_view(view, &argument->view);
    if (is_whole && PyObject_TypeCheck(argument->object, (PyTypeObject *)ndarray)) return Py_NewRef(argument->object);
    memory_object *memory = memory_of_argument(self, position);
    return memory ? make_ndarray(self->state, memory, dtype, view) : NULL;
}

/* The same memory on the fewest axes, the innermost first, in units of `size` bytes. Returns how many axes that is. */
static int merge_axes(const msimd_view *view, int size, int64_t *extents, int64_t *strides) {
    int count = 1;
    extents[0] = view->item_size / size, strides[0] = size;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->extents[axis] == 1) continue;
        if (view->strides[axis] == strides[count - 1] * extents[count - 1])
            extents[count - 1] *= view->extents[axis];
        else
            extents[count] = view->extents[axis], strides[count++] = view->strides[axis];
    }
    return count;
}

/* Turns a view of an argument's dense copy into the same view of the argument. That fails, and leaves the view as it
 * was, if a step along it would go from one row of the argument into the next, as after a reshape: NumPy would have
 * made a copy too. */
static bool move_to_original(msimd_view *view, const msimd_argument *argument) {
    const msimd_view *original = &argument->view;
    bool swaps_alike = view->item_size >> view->is_complex == original->item_size >> original->is_complex;
    if (view->item_size > original->item_size || (original->swapped && !swaps_alike)) return false;
    int64_t extents[MSIMD_MAX_RANK + 1], strides[MSIMD_MAX_RANK + 1], moved[MSIMD_MAX_RANK] = {0};
    int count = merge_axes(original, view->item_size, extents, strides);
    int64_t first = (view->data - (char *)argument->copy) / view->item_size, offset = 0, dense_stride = 1;
    for (int axis = 0; axis < count; dense_stride *= extents[axis++]) {
        int64_t start = first / dense_stride % extents[axis], lowest = start, highest = start;
        for (int own = 0; own < view->rank; own++) {
            if (view->extents[own] == 1) continue;
            int64_t step = (first + view->strides[own] / view->item_size) / dense_stride % extents[axis] - start;
            *(step < 0 ? &lowest : &highest) += step * (view->extents[own] - 1);
            moved[own] += step * strides[axis];
        }
        if (lowest < 0 || highest >= extents[axis]) return false;
        offset += start * strides[axis];
    }
    view->data = original->data + offset;
    view->swapped = original->swapped;
    memcpy(view->strides, moved, (size_t)view->rank * sizeof *moved);
    msimd_measure(view);
    return true;
}

static owner *find_block(struct msimd_owners *owners, uintptr_t address) {
    owner *found = owners->blocks;
    for (size_t count = owners->block_count, half; count > 1; count -= half) {
        half = count / 2;
        if ((uintptr_t)found[half].block <= address) found += half;
    }
    if (!owners->block_count) return NULL;
    return address - (uintptr_t)msimd_block_data(found->block) <= (uint64_t)found->block->bytes ? found : NULL;
}

/* One that is the very same view comes first. */
static int find_argument(const msimd_invocation *self, const msimd_view *view) {
    int found = -1;
    for (int i = self->kernel->parameter_count - 1; i >= 0; i--) {
        const msimd_view *whole = &self->arguments[i].view;
        if (!self->chosen->parameters[i].is_returned || view->low < whole->low || view->high > whole->high) continue;
        if (found < 0 || msimd_same_view(view, whole)) found = i;
    }
    return found;
}

/* Of a constant table, or of no elements. */
static PyObject *copy_of(msimd_invocation *self, msimd_dtype dtype, const msimd_view *view) {
    PyObject *array = make_ndarray(self->state, NULL, dtype, view);
    Py_buffer buffer;
    if (array && PyObject_GetBuffer(array, &buffer, PyBUF_WRITABLE) < 0) Py_CLEAR(array);
    if (!array) return NULL;
    msimd_pack(view, buffer.buf);
    PyBuffer_Release(&buffer);
    return array;
}

static PyObject *convert_view(msimd_invocation *self, msimd_dtype dtype, msimd_view *view) {
    owner *held = find_block(self->owners, view->low);
    if (!held) {
        int position = find_argument(self, view);
        return position < 0 ? copy_of(self, dtype, view) : view_of_argument(self, position, dtype, view);
    }
    for (int i = 0; held->block->is_pinned && view->size && i < self->kernel->parameter_count; i++) {
        if (!self->chosen->parameters[i].is_returned || self->arguments[i].copy != msimd_block_data(held->block))
            continue;
        if (move_to_original(view, &self->arguments[i])) return view_of_argument(self, i, dtype, view);
    }
    memory_object *memory = memory_of_block(self->state, held);
    return memory ? make_ndarray(self->state, memory, dtype, view) : NULL;
}

/* Returns how many words it takes. */
static size_t read_view(const msimd_result *type, const msimd_word *words, msimd_view *view) {
    bool is_any_rank = type->rank == MSIMD_ANY_RANK;
    uint64_t item_size = (uint64_t)msimd_dtypes[type->dtype].size, flat_stride = is_any_rank ? words[2].u : 0;
    view->data = words[0].p;
    view->rank = is_any_rank ? (int)words[3].i : type->rank;
    view->swapped = false;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->extents[axis] = is_any_rank ? ((const int64_t *)words[4].p)[axis] : words[1 + axis].i;
        view->strides[axis] = (int64_t)(item_size * (is_any_rank ? flat_stride : words[1 + view->rank + axis].u));
        flat_stride *= (uint64_t)view->extents[axis];
    }
    msimd_measure_as(view, type->dtype);
    return is_any_rank ? 5 : 1 + 2 * (size_t)view->rank;
}

PyObject *msimd_return_array(msimd_invocation *self, const msimd_result *type) {
    struct msimd_owners *owners = self->owners;
    const msimd_word *words = self->results;
    msimd_view view;
    size_t count = read_view(type, words, &view);
    self->results += count;
    for (earlier_result *earlier = owners->earlier; earlier < owners->earlier + owners->earlier_count; earlier++)
        if (earlier->type->dtype == type->dtype && earlier->type->rank == type->rank &&
            memcmp(earlier->words, words, count * sizeof *words) == 0)
            return Py_NewRef(earlier->array);

    PyObject *array = convert_view(self, type->dtype, &view);
    if (array && owners->earlier_count < REMEMBERED) {
        earlier_result *earlier = &owners->earlier[owners->earlier_count++];
        earlier->type = type, earlier->array = Py_NewRef(array);
        memcpy(earlier->words, words, count * sizeof *words);
    }
    return array;
}

static int by_address(const void *a, const void *b) {
    uintptr_t x = (uintptr_t)((const owner *)a)->block, y = (uintptr_t)((const owner *)b)->block;
    return (x > y) - (x < y);
}

/* The blocks that no result views are left with the call, which frees them. */
PyObject *msimd_return_with_arrays(msimd_invocation *self, const msimd_result *type) {
    struct msimd_owners owners;
    owner on_stack[OWNERS_ON_STACK];
    owners.block_count = 0, owners.earlier_count = 0;
    for (msimd_block *block = self->call->blocks; block; block = block->next) owners.block_count++;
    size_t count = owners.block_count + (size_t)self->kernel->parameter_count;
    owner *all = owners.blocks = count <= OWNERS_ON_STACK ? on_stack : PyMem_Malloc(count * sizeof *all);
    if (!all) return PyErr_NoMemory();
    owners.arguments = all + owners.block_count;
    for (owner *each = all; each < all + count; each++) {
        *each = (owner){self->call->blocks, NULL};
        if (each->block) self->call->blocks = each->block->next;
    }
    if (owners.block_count > 1) qsort(all, owners.block_count, sizeof *all, by_address);

    self->owners = &owners;
    PyObject *result = type->items->convert(self, type->items);
    self->owners = NULL;

    for (int i = 0; i < owners.earlier_count; i++) Py_DECREF(owners.earlier[i].array);
    for (owner *each = all; each < all + count; each++) {
        if (each->memory) Py_DECREF((PyObject *)each->memory);
        else if (each->block) each->block->next = self->call->blocks, self->call->blocks = each->block;
    }
    if (all != on_stack) PyMem_Free(all);
    return result;
}
