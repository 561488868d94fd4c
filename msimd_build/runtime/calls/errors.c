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

/* Appends the next of several alternatives. `rest` has a bit for it, and for each that is still to come. */
static void add_alternative(char *text, const char *alternative, unsigned rest) {
    strcat(strcat(text, !*text ? "" : rest > 1 ? ", " : " or "), alternative);
}

/* Such as "a 2-D array of float32 or float64". If the earlier arrays are known, only what they leave possible. */
static PyObject *describe_expected(const msimd_invocation *self, int position, bool heed_earlier) {
    enum { RANKS = 9, LONGEST = sizeof ", or a 1-D array of " + MSIMD_NO_DTYPE * sizeof " or complex128" };
    const msimd_kernel *kernel = self->kernel;
    unsigned dtypes[RANKS] = {0}, ever[RANKS] = {0}; /* for each rank, with 0 for any */
    for (int i = 0; i < kernel->specialisation_count; i++) {
        const msimd_specialisation *candidate = &kernel->specialisations[i];
        const msimd_type *type = &candidate->parameters[position];
        int rank = type->rank == MSIMD_ANY_RANK ? 0 : type->rank;
        ever[rank] |= 1u << type->dtype;
        if (!heed_earlier || msimd_takes_arrays(self, candidate, position)) dtypes[rank] |= 1u << type->dtype;
    }
    const char *reason = memcmp(dtypes, ever, sizeof ever) == 0 ? "" : " (to go with the arrays before it)";
    char text[RANKS * LONGEST] = "", *end = text;
    for (int rank = 0; rank < RANKS; rank++) {
        if (!dtypes[rank]) continue;
        char names[LONGEST] = "";
        for (int dtype = 0; dtype < MSIMD_NO_DTYPE; dtype++)
            if (dtypes[rank] >> dtype & 1) add_alternative(names, msimd_dtypes[dtype].name, dtypes[rank] >> dtype);
        const char *before = end == text ? "" : ", or ";
        size_t room = (size_t)(text + sizeof text - end);
        end += rank ? snprintf(end, room, "%sa %d-D array of %s", before, rank, names)
                    : snprintf(end, room, "%san array of %s", before, names);
    }
    return PyUnicode_FromFormat("%s%s", text, reason);
}

static PyObject *describe_actual(const msimd_argument *argument, bool is_array) {
    if (is_array && argument->dtype != MSIMD_NO_DTYPE)
        return PyUnicode_FromFormat("a %d-D array of %s", argument->view.rank, msimd_dtypes[argument->dtype].name);

    bool has_dtype = is_array || PyObject_CheckBuffer(argument->object);
    PyObject *dtype = has_dtype ? PyObject_GetAttrString(argument->object, "dtype") : NULL;
    PyErr_Clear();
    PyObject *description;
    if (dtype) description = PyUnicode_FromFormat("an array of %S", dtype);
    else if (is_array && !argument->buffer.obj) description = PyUnicode_FromString("an array of another type");
    else if (is_array) description = PyUnicode_FromFormat("a buffer of format '%s'", argument->buffer.format);
    else description = PyType_GetName(Py_TYPE(argument->object));
    Py_XDECREF(dtype);
    return description;
}

PyObject *msimd_take_exception(void) {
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
    PyObject *refusal = msimd_take_exception();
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

static PyObject *import_from(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return found;
}

/* NumPy's exceptions are kinds of ValueError, which stands in for them where NumPy is not installed. */
static PyObject *find_exception(const char *name) {
    const char *colon = strchr(name, ':');
    if (colon) {
        PyObject *module_name = PyBytes_FromStringAndSize(name, colon - name);
        PyObject *found = module_name ? import_from(PyBytes_AsString(module_name), colon + 1) : NULL;
        Py_XDECREF(module_name);
        return found;
    }
    bool is_algebra = strcmp(name, "LinAlgError") == 0;
    if (!is_algebra && strcmp(name, "AxisError") != 0) return import_from("builtins", name);
    PyObject *found = import_from(is_algebra ? "numpy.linalg" : "numpy.exceptions", name);
    if (found) return found;
    PyErr_Clear();
    return Py_NewRef(PyExc_ValueError);
}

bool msimd_raise_failure(const msimd_failure *failure) {
    PyObject *exception = find_exception(failure->exception);
    PyObject *message = exception ? msimd_format(failure->message, failure->values) : NULL;
    if (message) PyErr_SetObject(exception, *failure->message ? message : NULL);
    Py_XDECREF(message);
    Py_XDECREF(exception);
    return false;
}
