/* Scalar arguments: what number an object is, and whether a type can hold it. */
#include "steps.h"

#include <math.h>

static bool read_integer(PyObject *object, msimd_number *number) {
    int overflow;
    *number = (msimd_number){.kind = MSIMD_SIGNED, .value.i = PyLong_AsLongLongAndOverflow(object, &overflow)};
    if (!overflow) return number->value.i != -1 || !PyErr_Occurred();

    PyObject *integer = PyNumber_Index(object);
    if (!integer) return false;
    *number = (msimd_number){.kind = MSIMD_UNSIGNED, .value.u = PyLong_AsUnsignedLongLong(integer)};
    if (PyErr_Occurred()) {
        PyErr_Clear();
        *number = (msimd_number){.kind = MSIMD_HUGE, .value.f64 = PyLong_AsDouble(integer)};
        if (PyErr_Occurred()) number->value.f64 = INFINITY;
        PyErr_Clear();
    }
    Py_DECREF(integer);
    return true;
}

/* A Decimal or a long double may be finite, and yet convert to this infinity. */
static bool falls_short_of(PyObject *object, double infinity) {
    PyObject *limit = PyFloat_FromDouble(infinity);
    bool is_finite = limit && PyObject_RichCompareBool(object, limit, infinity > 0 ? Py_LT : Py_GT) == 1;
    PyErr_Clear(); /* It need not be comparable. */
    Py_XDECREF(limit);
    return is_finite;
}

static bool read_real(PyObject *object, msimd_number *number) {
    *number = (msimd_number){.kind = MSIMD_REAL, .value.f64 = PyFloat_AsDouble(object)};
    if (isinf(number->value.f64) && !PyFloat_Check(object) && falls_short_of(object, number->value.f64))
        number->kind = MSIMD_HUGE;
    return number->value.f64 != -1 || !PyErr_Occurred();
}

static bool read_truth(PyObject *object, msimd_number *number) {
    *number = (msimd_number){.kind = MSIMD_TRUTH, .value.i = PyObject_IsTrue(object)};
    return number->value.i != -1;
}

static bool read_complex(PyObject *object, msimd_number *number) {
    PyObject *plain = PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, object, NULL);
    if (!plain) return false;
    *number = (msimd_number){.kind = MSIMD_COMPLEX, .value.f64 = PyComplex_RealAsDouble(plain)};
    number->imaginary.f64 = PyComplex_ImagAsDouble(plain);
    Py_DECREF(plain);
    return true;
}

static char kind_of_other(msimd_state *state, PyObject *object, msimd_dtype *dtype) {
    if (!PyObject_CheckBuffer(object)) {
        if (PyComplex_Check(object)) return 'c';
        bool is_integer = PyIndex_Check(object), is_real = PyType_GetSlot(Py_TYPE(object), Py_nb_float);
        if (is_real && !PyLong_Check(object) && offers_dlpack(object)) return kind_of_tensor(object, dtype);
        return is_integer ? 'i' : is_real ? 'f' : 0;
    }
    if (msimd_lost_meaning(state, object)) return 0;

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

/* A NumPy scalar shows its type as a buffer of rank 0, and a tensor by DLPack. Asking that tells complex numbers from
 * real ones, and keeps out one-element arrays. */
MSIMD_INLINE char msimd_kind_of_number(msimd_state *state, PyObject *object, msimd_dtype *dtype) {
    if (PyFloat_CheckExact(object)) return 'f';
    if (PyLong_CheckExact(object)) return 'i';
    return PyBool_Check(object) ? 'b' : kind_of_other(state, object, dtype);
}

static bool read_scalar(msimd_invocation *self, int position) {
    msimd_argument *argument = &self->arguments[position];
    argument->dtype = MSIMD_NO_DTYPE;
    if (!argument->object) {
        argument->number = self->kernel->parameters[position].default_value;
        return true;
    }
    switch (msimd_kind_of_number(self->state, argument->object, &argument->dtype)) {
    case 'i': case 'u': return read_integer(argument->object, &argument->number);
    case 'f': return read_real(argument->object, &argument->number);
    case 'c': return read_complex(argument->object, &argument->number);
    case 'b': return read_truth(argument->object, &argument->number);
    default: argument->number = (msimd_number){.kind = MSIMD_NOT_A_NUMBER}; return true;
    }
}

typedef enum { FITS, OUT_OF_RANGE, WRONG_KIND } fit;

/* A 16-bit float goes as a double, for the kernel to round. */
static inline fit narrow(double value, bool is_finite, msimd_dtype dtype, msimd_word *word) {
    if (dtype == MSIMD_F32 || dtype == MSIMD_C64) value = word->f32 = (float)value;
    else word->f64 = value;
    double too_large = dtype == MSIMD_F16 ? 65520 : dtype == MSIMD_BF16 ? 0x1.ffp127 : INFINITY;
    return is_finite && !(fabs(value) < too_large) ? OUT_OF_RANGE : FITS;
}

static inline fit convert_to_float(const msimd_number *number, msimd_dtype dtype, msimd_word words[2]) {
    bool is_complex = number->kind == MSIMD_COMPLEX;
    if (is_complex && dtype < MSIMD_C64) return WRONG_KIND;
    double value = number->kind >= MSIMD_HUGE       ? number->value.f64
                   : number->kind == MSIMD_UNSIGNED ? (double)number->value.u
                                                    : (double)number->value.i;
    fit outcome = narrow(value, number->kind < MSIMD_REAL || isfinite(value), dtype, &words[0]);
    if (outcome != FITS || dtype < MSIMD_C64) return outcome;
    double imaginary = is_complex ? number->imaginary.f64 : 0;
    return narrow(imaginary, isfinite(imaginary), dtype, &words[1]);
}

static inline fit convert(const msimd_number *number, msimd_dtype dtype, msimd_word words[2]) {
    if (number->kind == MSIMD_NOT_A_NUMBER) return WRONG_KIND;
    if (dtype >= MSIMD_F16) return convert_to_float(number, dtype, words);
    if (number->kind >= MSIMD_REAL) return WRONG_KIND;
    if (number->kind == MSIMD_HUGE) return OUT_OF_RANGE;
    words[0] = number->value;
    bool is_negative = number->kind == MSIMD_SIGNED && words->i < 0;
    const msimd_dtype_facts *type = &msimd_dtypes[dtype];
    return (is_negative ? words->i >= type->min : words->u <= type->max) ? FITS : OUT_OF_RANGE;
}

static bool reject_scalar(msimd_invocation *self, int position, fit outcome) {
    const msimd_dtype_facts *type = &msimd_dtypes[self->chosen->parameters[position].dtype];
    PyObject *object = self->arguments[position].object;
    if (!object) return msimd_reject(self, position, PyExc_TypeError, "has a default that is no %s", type->name);
    if (outcome == WRONG_KIND) {
        const char *complaint = offers_dlpack(object) ? hindrance(object) : NULL;
        if (!complaint) complaint = msimd_lost_meaning(self->state, object);
        if (complaint) return msimd_reject(self, position, PyExc_TypeError, "%s", complaint);
        PyObject *actual = PyType_GetName(Py_TYPE(object));
        if (!actual) return false;
        const char *expected = type->kind == 'c'   ? "a number"
                               : type->kind == 'f' ? "a real number"
                               : type->kind == 'b' ? "a truth value"
                                                   : "an integer";
        msimd_reject(self, position, PyExc_TypeError, "must be %s (%s), not %U", expected, type->name, actual);
        Py_DECREF(actual);
        return false;
    }
    if (self->arguments[position].number.kind == MSIMD_HUGE) /* It may have too many digits to print. */
        return msimd_reject(self, position, PyExc_OverflowError, "must fit in %s, but is far too large", type->name);
    if (type->kind == 'f' || type->kind == 'c')
        return msimd_reject(self, position, PyExc_OverflowError, "must fit in %s, but is %S", type->name, object);
    return msimd_reject(self, position, PyExc_OverflowError, "must fit in %s (%lld to %llu), but is %S", type->name,
                        (long long)type->min, (unsigned long long)type->max, object);
}

static bool pass_scalar(msimd_invocation *self, int position) {
    msimd_number *number = &self->arguments[position].number;
    msimd_word words[2] = {{0}, {0}};
    fit outcome = convert(number, self->chosen->parameters[position].dtype, words);
    if (outcome != FITS) return reject_scalar(self, position, outcome);
    number->value = words[0], number->imaginary = words[1];
    return true;
}

/* A NumPy scalar prefers its own dtype. After that: the nearest kind, then the widest type, then a signed one. */
static int scalar_affinity(const msimd_argument *argument, msimd_dtype dtype) {
    enum { NEARER_KIND = 64, SAME_DTYPE = 1 << 10, TOO_NARROW = -(1 << 18), UNUSABLE = -(1 << 20) };
    const msimd_dtype_facts *type = &msimd_dtypes[dtype];
    int width = 2 * type->size + (type->kind == 'i');
    msimd_word unused[2];
    switch (convert(&argument->number, dtype, unused)) {
    case WRONG_KIND: return UNUSABLE + width;
    case OUT_OF_RANGE: return TOO_NARROW + width;
    case FITS: break;
    }
    if (argument->dtype == dtype) return SAME_DTYPE;
    /* In the order of bool, integer, real and complex. Only 0 and 1 can go down it, and that comes last. */
    int kind = argument->number.kind;
    int given = (kind > MSIMD_TRUTH) + (kind >= MSIMD_REAL) + (kind == MSIMD_COMPLEX);
    int wanted = (dtype > MSIMD_BOOL) + (dtype >= MSIMD_F16) + (dtype >= MSIMD_C64);
    return (wanted < given ? 0 : 4 - (wanted - given)) * NEARER_KIND + width;
}
