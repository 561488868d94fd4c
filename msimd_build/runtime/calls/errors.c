/* The wording of a call's exceptions. */
#include "invocation.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool msimd_reject(msimd_invocation *self, int position, PyObject *exception, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *complaint = PyUnicode_FromFormatV(format, values);
    va_end(values);
    if (!complaint) return false;
    PyErr_Format(exception, "%s() argument '%s' %U", self->kernel->method.ml_name,
                 self->kernel->parameters[position].name, complaint);
    Py_DECREF(complaint);
    return false;
}

/* Such as "a 2-D array of float32 or float64". If the earlier arrays are known, only what they leave possible. */
static PyObject *describe_expected(const msimd_invocation *self, int position, bool heed_earlier) {
    const msimd_kernel *kernel = self->kernel;
    unsigned possible = 0, ever_possible = 0;
    for (int i = 0; i < kernel->specialisation_count; i++) {
        const msimd_specialisation *candidate = &kernel->specialisations[i];
        unsigned bit = 1u << candidate->parameters[position].dtype;
        ever_possible |= bit;
        if (!heed_earlier || msimd_takes_arrays(self, candidate, position)) possible |= bit;
    }
    char names[MSIMD_NO_DTYPE * sizeof " or float64"] = "";
    for (int dtype = 0; dtype < MSIMD_NO_DTYPE; dtype++)
        if (possible >> dtype & 1)
            strcat(strcat(names, !*names ? "" : possible >> dtype > 1 ? ", " : " or "), msimd_dtypes[dtype].name);
    const char *reason = possible == ever_possible ? "" : " (to go with the arrays before it)";
    int rank = kernel->specialisations->parameters[position].rank;
    if (rank == MSIMD_ANY_RANK) return PyUnicode_FromFormat("an array of %s%s", names, reason);
    return PyUnicode_FromFormat("a %d-D array of %s%s", rank, names, reason);
}

static PyObject *describe_actual(const msimd_argument *argument, bool is_array) {
    if (is_array && argument->dtype != MSIMD_NO_DTYPE)
        return PyUnicode_FromFormat("a %d-D array of %s", argument->view.rank, msimd_dtypes[argument->dtype].name);

    bool has_buffer = PyObject_CheckBuffer(argument->object);
    PyObject *dtype = has_buffer ? PyObject_GetAttrString(argument->object, "dtype") : NULL;
    PyErr_Clear();
    PyObject *description;
    if (dtype) description = PyUnicode_FromFormat("an array of %S", dtype);
    else if (is_array) description = PyUnicode_FromFormat("a buffer of format '%s'", argument->buffer.format);
    else description = PyType_GetName(Py_TYPE(argument->object));
    Py_XDECREF(dtype);
    return description;
}

/* Takes the pending exception, if any. */
static PyObject *take_exception(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return value;
}

/* If it is no array, the pending exception is the object's reason for giving no buffer. */
bool msimd_reject_array(msimd_invocation *self, int position, bool is_array) {
    const msimd_argument *argument = &self->arguments[position];
    if (PyErr_Occurred() && (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)))
        return false;
    PyObject *refusal = take_exception();
    PyObject *expected = describe_expected(self, position, is_array);
    PyObject *actual = expected ? describe_actual(argument, is_array) : NULL;
    if (actual && refusal && PyObject_CheckBuffer(argument->object))
        msimd_reject(self, position, PyExc_TypeError, "must be %U, not %U (%S)", expected, actual, refusal);
    else if (actual)
        msimd_reject(self, position, PyExc_TypeError, "must be %U, not %U%s", expected, actual,
                     is_array ? "" : "; numpy.asarray() can make one");
    Py_XDECREF(actual);
    Py_XDECREF(expected);
    Py_XDECREF(refusal);
    return false;
}

static PyObject *format_message(const msimd_failure *failure) {
    enum { DIGITS = sizeof "-9223372036854775808" };
    const int64_t values[] = {failure->a, failure->b};
    char *text = PyMem_Malloc(strlen(failure->message) + 2 * DIGITS), *end = text;
    if (!text) return PyErr_NoMemory();
    int used = 0;
    for (const char *at = failure->message; *at; at++) {
        char directive = at[0] == '%' ? at[1] : 0;
        if ((directive == 'd' || directive == 'u') && used < 2) {
            end += snprintf(end, DIGITS, directive == 'd' ? "%lld" : "%llu", (long long)values[used++]);
            at++;
        } else {
            *end++ = directive == '%' ? *at++ : *at;
        }
    }
    PyObject *message = PyUnicode_DecodeUTF8(text, end - text, "replace");
    PyMem_Free(text);
    return message;
}

bool msimd_raise_failure(const msimd_failure *failure) {
    PyObject *builtins = PyImport_ImportModule("builtins");
    PyObject *exception = builtins ? PyObject_GetAttrString(builtins, failure->exception) : NULL;
    PyObject *message = exception ? format_message(failure) : NULL;
    if (message) PyErr_SetObject(exception, *failure->message ? message : NULL);
    Py_XDECREF(message);
    Py_XDECREF(exception);
    Py_XDECREF(builtins);
    return false;
}
