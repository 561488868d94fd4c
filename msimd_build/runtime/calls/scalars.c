/* Scalar arguments: what number an object is, and whether a type can hold it. */
#include "invocation.h"

#include <math.h>

static bool read_integer(PyObject *object, msimd_number *number) {
    int overflow;
    *number = (msimd_number){MSIMD_SIGNED, {.i = PyLong_AsLongLongAndOverflow(object, &overflow)}};
    if (!overflow) return number->value.i != -1 || !PyErr_Occurred();

    PyObject *integer = PyNumber_Index(object);
    if (!integer) return false;
    *number = (msimd_number){MSIMD_UNSIGNED, {.u = PyLong_AsUnsignedLongLong(integer)}};
    if (PyErr_Occurred()) {
        PyErr_Clear();
        *number = (msimd_number){MSIMD_HUGE, {.f64 = PyLong_AsDouble(integer)}};
        if (PyErr_Occurred()) number->value.f64 = INFINITY;
        PyErr_Clear();
    }
    Py_DECREF(integer);
    return true;
}

static bool read_real(PyObject *object, msimd_number *number) {
    *number = (msimd_number){MSIMD_REAL, {.f64 = PyFloat_AsDouble(object)}};
    return number->value.f64 != -1 || !PyErr_Occurred();
}

static bool read_truth(PyObject *object, msimd_number *number) {
    *number = (msimd_number){MSIMD_TRUTH, {.i = PyObject_IsTrue(object)}};
    return number->value.i != -1;
}

/* The kind of number that an object is, as a letter like a dtype's, or 0. A NumPy scalar shows its type as a buffer of
 * rank 0; asking that keeps out complex numbers and one-element arrays, which would convert with a loss. */
static char kind_of(PyObject *object, msimd_dtype *dtype) {
    if (PyLong_CheckExact(object)) return 'i';
    if (PyFloat_CheckExact(object)) return 'f';
    if (PyBool_Check(object)) return 'b';
    if (!PyObject_CheckBuffer(object))
        return PyIndex_Check(object) ? 'i' : PyType_GetSlot(Py_TYPE(object), Py_nb_float) ? 'f' : 0;

    Py_buffer buffer;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return 0;
    }
    bool swapped;
    char kind = buffer.ndim == 0 && PyNumber_Check(object) ? msimd_parse_format(buffer.format, &swapped) : 0;
    *dtype = msimd_dtype_of_kind(kind, buffer.itemsize);
    PyBuffer_Release(&buffer);
    return kind;
}

bool msimd_read_scalar(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    argument->dtype = MSIMD_NO_DTYPE;
    if (!argument->object) {
        argument->number = self->kernel->parameters[position].default_value;
        return true;
    }
    switch (kind_of(argument->object, &argument->dtype)) {
    case 'i': case 'u': return read_integer(argument->object, &argument->number);
    case 'f': return read_real(argument->object, &argument->number);
    case 'b': return read_truth(argument->object, &argument->number);
    default: argument->number = (msimd_number){MSIMD_NOT_A_NUMBER, {0}}; return true;
    }
}

typedef enum { FITS, OUT_OF_RANGE, WRONG_KIND } fit;

static fit convert_to_float(msimd_number number, msimd_dtype dtype, msimd_word *word) {
    double value = number.kind >= MSIMD_HUGE       ? number.value.f64
                   : number.kind == MSIMD_UNSIGNED ? (double)number.value.u
                                                   : (double)number.value.i;
    bool is_finite = number.kind != MSIMD_REAL || isfinite(value);
    if (dtype == MSIMD_F64) word->f64 = value;
    else value = word->f32 = (float)value;
    return is_finite && isinf(value) ? OUT_OF_RANGE : FITS;
}

static fit convert(msimd_number number, msimd_dtype dtype, msimd_word *word) {
    const msimd_dtype_facts *type = &msimd_dtypes[dtype];
    if (number.kind == MSIMD_NOT_A_NUMBER) return WRONG_KIND;
    if (type->kind == 'f') return convert_to_float(number, dtype, word);
    if (number.kind == MSIMD_REAL) return WRONG_KIND;
    if (number.kind == MSIMD_HUGE) return OUT_OF_RANGE;
    *word = number.value;
    bool is_negative = number.kind == MSIMD_SIGNED && word->i < 0;
    return (is_negative ? word->i >= type->min : word->u <= type->max) ? FITS : OUT_OF_RANGE;
}

bool msimd_pass_scalar(msimd_invocation *self, int position, msimd_word *word) {
    msimd_dtype dtype = self->chosen->parameters[position].dtype;
    msimd_number number = self->arguments[position].number;
    fit outcome = convert(number, dtype, word);
    if (outcome == FITS) return true;

    const msimd_dtype_facts *type = &msimd_dtypes[dtype];
    PyObject *object = self->arguments[position].object;
    if (!object) return msimd_reject(self, position, PyExc_TypeError, "has a default that is no %s", type->name);
    if (outcome == WRONG_KIND) {
        PyObject *actual = PyType_GetName(Py_TYPE(object));
        if (!actual) return false;
        const char *expected = type->kind == 'f' ? "a real number" : type->kind == 'b' ? "a truth value" : "an integer";
        msimd_reject(self, position, PyExc_TypeError, "must be %s (%s), not %U", expected, type->name, actual);
        Py_DECREF(actual);
        return false;
    }
    if (number.kind == MSIMD_HUGE) /* It may have too many digits to print. */
        return msimd_reject(self, position, PyExc_OverflowError, "must fit in %s, but is far too large", type->name);
    if (type->kind == 'f')
        return msimd_reject(self, position, PyExc_OverflowError, "must fit in %s, but is %S", type->name, object);
    return msimd_reject(self, position, PyExc_OverflowError, "must fit in %s (%lld to %llu), but is %S", type->name,
                        (long long)type->min, (unsigned long long)type->max, object);
}

/* A NumPy scalar prefers its own dtype. After that: a type of the same kind, then the widest, then a signed one. */
int msimd_scalar_affinity(const msimd_argument *argument, msimd_dtype dtype) {
    enum { SAME_KIND = 32, SAME_DTYPE = 1 << 10, TOO_NARROW = -(1 << 14), UNUSABLE = -(1 << 16) };
    const msimd_dtype_facts *type = &msimd_dtypes[dtype];
    int width = 2 * type->size + (type->kind == 'i');
    msimd_word unused;
    switch (convert(argument->number, dtype, &unused)) {
    case WRONG_KIND: return UNUSABLE + width;
    case OUT_OF_RANGE: return TOO_NARROW + width;
    case FITS: break;
    }
    if (argument->dtype == dtype) return SAME_DTYPE;
    bool same_kind = (argument->number.kind == MSIMD_REAL) == (type->kind == 'f') &&
                     (argument->number.kind == MSIMD_TRUTH) == (type->kind == 'b');
    return (same_kind ? SAME_KIND : 0) + width;
}
