/* casting="safe": inputs of other dtypes, and lists, are converted to suit one of a kernel's specialisations. */
#include "calls/invocation.h"

#include <math.h>
#include <string.h>

enum { RUN = 256 };

/* As numpy.can_cast. */
static bool can_cast(msimd_dtype from, msimd_dtype to) {
    if (from == MSIMD_NO_DTYPE) return false;
    const msimd_dtype_facts *given = &msimd_dtypes[from], *wanted = &msimd_dtypes[to];
    int precision = wanted->kind == 'c' ? wanted->size / 2 : wanted->size;
    if (from == to || given->kind == 'b') return true;
    switch (wanted->kind) {
    case 'b': return false;
    case 'u': return given->kind == 'u' && given->size < wanted->size;
    case 'i': return from < MSIMD_F16 && given->size < wanted->size;
    }
    if (given->kind == 'c') return wanted->kind == 'c' && given->size < wanted->size;
    return given->size < precision || precision == 8 || (from == MSIMD_F32 && to == MSIMD_C64);
}

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? (double)((int64_t)(1024 + fraction) << exponent) * 0x1p-25
                                 : fraction * 0x1p-24;
    return bits >> 15 ? -size : size;
}

static float from_bfloat(uint16_t bits) {
    uint32_t wide = (uint32_t)bits << 16;
    float number;
    memcpy(&number, &wide, sizeof number);
    return number;
}

/* Only bytes are cast to the 16-bit floats, so nothing is rounded, subnormal or infinite. */
static uint16_t to_16_bits(double number, msimd_dtype dtype) {
    float narrow = (float)number;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    if (dtype == MSIMD_BF16 || !bits) return (uint16_t)(bits >> 16);
    return (uint16_t)((bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - ((127 - 15) << 10)));
}

#define EACH(statement) for (int64_t i = 0; i < count; i++) statement; break

static void widen_integers(const void *from, msimd_dtype dtype, int64_t count, int64_t *to) {
    switch (dtype) {
    case MSIMD_BOOL: EACH(to[i] = ((const uint8_t *)from)[i] != 0);
    case MSIMD_I8: EACH(to[i] = ((const int8_t *)from)[i]);
    case MSIMD_U8: EACH(to[i] = ((const uint8_t *)from)[i]);
    case MSIMD_I16: EACH(to[i] = ((const int16_t *)from)[i]);
    case MSIMD_U16: EACH(to[i] = ((const uint16_t *)from)[i]);
    case MSIMD_I32: EACH(to[i] = ((const int32_t *)from)[i]);
    case MSIMD_U32: EACH(to[i] = ((const uint32_t *)from)[i]);
    default: EACH(to[i] = ((const int64_t *)from)[i]);
    }
}

static void store_integers(const int64_t *from, int64_t count, int size, void *to) {
    switch (size) {
    case 1: EACH(((uint8_t *)to)[i] = (uint8_t)from[i]);
    case 2: EACH(((uint16_t *)to)[i] = (uint16_t)from[i]);
    case 4: EACH(((uint32_t *)to)[i] = (uint32_t)from[i]);
    default: EACH(((int64_t *)to)[i] = from[i]);
    }
}

static void widen_floats(const void *from, msimd_dtype dtype, int64_t count, double *to) {
    switch (dtype) {
    case MSIMD_F16: EACH(to[i] = from_half(((const uint16_t *)from)[i]));
    case MSIMD_BF16: EACH(to[i] = from_bfloat(((const uint16_t *)from)[i]));
    case MSIMD_F32: EACH(to[i] = ((const float *)from)[i]);
    default: EACH(to[i] = ((const double *)from)[i]);
    }
}

static void store_floats(const double *from, int64_t count, msimd_dtype dtype, void *to) {
    switch (dtype) {
    case MSIMD_F32: EACH(((float *)to)[i] = (float)from[i]);
    case MSIMD_F64: EACH(((double *)to)[i] = from[i]);
    case MSIMD_C64: EACH((((float *)to)[2 * i] = (float)from[i], ((float *)to)[2 * i + 1] = 0));
    case MSIMD_C128: EACH((((double *)to)[2 * i] = from[i], ((double *)to)[2 * i + 1] = 0));
    default: EACH(((uint16_t *)to)[i] = to_16_bits(from[i], dtype));
    }
}

/* Returns how many it converts before one that a double would round. */
static int64_t integers_to_floats(const int64_t *from, bool is_unsigned, int64_t count, double *to) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = (uint64_t)from[i];
        to[i] = is_unsigned ? (double)bits : (double)from[i];
        if (fabs(to[i]) < 0x1p53) continue;
        if (is_unsigned ? to[i] == 0x1p64 || (uint64_t)to[i] != bits : to[i] == 0x1p63 || (int64_t)to[i] != from[i])
            return i;
    }
    return count;
}

static bool reject_rounding(msimd_invocation *self, int position, PyObject *integer) {
    if (integer)
        msimd_reject(self, position, PyExc_ValueError,
                     "holds %S, which float64 would round; convert it yourself if that is what you want", integer);
    Py_XDECREF(integer);
    return false;
}

static bool convert(msimd_invocation *self, int position, const char *from, msimd_dtype wanted, char *to) {
    msimd_dtype given = self->arguments[position].dtype;
    int64_t size = self->arguments[position].view.size, integers[RUN];
    double floats[RUN];
    if (given == MSIMD_C64) given = MSIMD_F32, wanted = MSIMD_F64, size *= 2;
    for (int64_t start = 0; start < size; start += RUN) {
        int64_t count = msimd_min(RUN, size - start);
        const char *source = from + start * msimd_dtypes[given].size;
        char *target = to + start * msimd_dtypes[wanted].size;
        if (given < MSIMD_F16) widen_integers(source, given, count, integers);
        else widen_floats(source, given, count, floats);
        if (wanted < MSIMD_F16) {
            store_integers(integers, count, msimd_dtypes[wanted].size, target);
            continue;
        }
        int64_t exact = given < MSIMD_F16 ? integers_to_floats(integers, given == MSIMD_U64, count, floats) : count;
        if (exact < count) {
            msimd_number number = {.kind = given == MSIMD_U64 ? MSIMD_UNSIGNED : MSIMD_SIGNED};
            number.value.i = integers[exact];
            return reject_rounding(self, position, msimd_make_number(&number));
        }
        store_floats(floats, count, wanted, target);
    }
    return true;
}

static void *allocate(msimd_invocation *self, int64_t count, int size) {
    void *data = msimd_allocate_pinned(self->call, count <= INT64_MAX / size ? count * size : -1);
    if (!data) msimd_raise_failure(&self->call->failure);
    return data;
}

/* From here on, the argument is the converted array. */
static bool cast(msimd_invocation *self, int position, msimd_dtype wanted) {
    msimd_argument *argument = &self->arguments[position];
    msimd_view *view = &argument->view;
    char *converted = allocate(self, view->size, msimd_dtypes[wanted].size);
    char *dense = view->is_dense ? view->data : converted ? allocate(self, view->size, view->item_size) : NULL;
    if (!converted || (!view->is_dense && !dense)) return false;
    if (!view->is_dense) msimd_pack(view, dense);
    if (!convert(self, position, dense, wanted, converted)) return false;
    if (!view->is_dense) msimd_free_block(msimd_take_block(self->call, dense));

    uint64_t stride = (uint64_t)msimd_dtypes[wanted].size;
    for (int axis = view->rank - 1; axis >= 0; stride *= (uint64_t)view->extents[axis--])
        view->strides[axis] = (int64_t)stride;
    view->data = converted, view->swapped = false;
    msimd_measure_as(view, argument->dtype = wanted);
    return true;
}

/* How many of the first `count` arguments need a cast, or -1 if one cannot have it. */
static int casts_needed(const msimd_invocation *self, const msimd_specialisation *candidate, int count) {
    int casts = 0;
    for (int i = 0; i < count; i++) {
        const msimd_argument *argument = &self->arguments[i];
        const msimd_type *type = &candidate->parameters[i];
        if (msimd_suits(argument, type)) continue;
        if (type->is_output || !msimd_has_rank(argument, type) || !can_cast(argument->dtype, type->dtype)) return -1;
        casts++;
    }
    return casts;
}

static bool take_same_arrays(const msimd_specialisation *a, const msimd_specialisation *b, int count) {
    for (int i = 0; i < count; i++)
        if (msimd_is_array(&a->parameters[i]) && a->parameters[i].dtype != b->parameters[i].dtype) return false;
    return true;
}

/* One that takes the scalars comes first, then one with the fewest casts, then the first that was built. */
static bool is_better(const msimd_invocation *self, const msimd_specialisation *a, const msimd_specialisation *b) {
    int count = self->kernel->parameter_count;
    int affinity = msimd_scalars_affinity(self, a), other_affinity = msimd_scalars_affinity(self, b);
    if ((affinity < 0) != (other_affinity < 0) || take_same_arrays(a, b, count)) return affinity > other_affinity;
    return casts_needed(self, a, count) < casts_needed(self, b, count);
}

static bool choose_specialisation(msimd_invocation *self) {
    const msimd_specialisation *first = self->kernel->specialisations;
    const msimd_specialisation *end = first + self->kernel->specialisation_count;
    int count = self->kernel->parameter_count;
    for (const msimd_specialisation *candidate = first; candidate < end; candidate++)
        if (casts_needed(self, candidate, count) >= 0 && (!self->chosen || is_better(self, candidate, self->chosen)))
            self->chosen = candidate;
    if (!self->chosen) {
        int culprit = 0;
        for (const msimd_specialisation *candidate = first; candidate < end; candidate++)
            while (casts_needed(self, candidate, culprit + 1) >= 0) culprit++;
        return msimd_reject_array(self, culprit, true);
    }
    for (int i = 0; i < count; i++) {
        const msimd_type *type = &self->chosen->parameters[i];
        if (!msimd_suits(&self->arguments[i], type) && !cast(self, i, type->dtype)) return false;
    }
    return true;
}

/* numpy.asarray would drop a mask among the items, and round an integer that shares a list with floats. */
static bool check_items(msimd_invocation *self, int position, PyObject *object, bool has_floats) {
    if (PyFloat_CheckExact(object)) return true;
    if (!msimd_is_sequence(object)) {
        const char *complaint = msimd_lost_meaning(self->state, object);
        if (complaint) return msimd_reject(self, position, PyExc_TypeError, "has an item that %s", complaint);
        msimd_dtype unused;
        char kind = has_floats ? msimd_kind_of_number(self->state, object, &unused) : 0;
        if (kind != 'i' && kind != 'u') return true;
        PyObject *integer = PyNumber_Index(object), *rounded = integer ? PyNumber_Float(integer) : NULL;
        int is_exact = rounded ? PyObject_RichCompareBool(integer, rounded, Py_EQ) : -1;
        if (is_exact == 0) reject_rounding(self, position, Py_NewRef(integer));
        Py_XDECREF(rounded);
        Py_XDECREF(integer);
        return is_exact == 1;
    }
    if (Py_EnterRecursiveCall(" while reading a list")) return false;
    bool are_sound = true;
    for (Py_ssize_t i = 0; are_sound && i < PySequence_Size(object); i++) {
        PyObject *item = PySequence_GetItem(object, i);
        are_sound = item && check_items(self, position, item, has_floats);
        Py_XDECREF(item);
    }
    Py_LeaveRecursiveCall();
    return are_sound && !PyErr_Occurred();
}

static bool read_sequence(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    PyObject *sequence = argument->object;
    for (int i = 0; i < self->kernel->specialisation_count; i++)
        if (self->kernel->specialisations[i].parameters[position].is_output)
            return msimd_reject(self, position, PyExc_TypeError, "is written to, so it must be an array already");
    PyObject *numpy = PyImport_ImportModule("numpy");
    argument->keeper = numpy ? PyObject_CallMethod(numpy, "asarray", "(O)", sequence) : NULL;
    Py_XDECREF(numpy);
    if (!argument->keeper) return false;
    argument->object = argument->keeper;
    if (!msimd_read_array(self, position)) return false;
    return argument->dtype == MSIMD_NO_DTYPE || check_items(self, position, sequence, argument->dtype >= MSIMD_F16);
}

const msimd_casting msimd_safe_casting = {read_sequence, choose_specialisation};
