/* Matches a call's values to a kernel's parameters, and their types to one of its specialisations. */
#include "invocation.h"

#include <string.h>

static int find_parameter(const msimd_kernel *kernel, PyObject *keyword) {
    Py_ssize_t length;
    const char *name = PyUnicode_AsUTF8AndSize(keyword, &length);
    if (!name) PyErr_Clear(); /* A lone surrogate is in no parameter's name. */
    for (int i = 0; name && i < kernel->parameter_count; i++) {
        const char *candidate = kernel->parameters[i].name;
        if (*candidate == *name && strcmp(candidate, name) == 0 && strlen(name) == (size_t)length) return i;
    }
    return -1;
}

static bool bind_keyword(msimd_invocation *self, PyObject *keyword, PyObject *value) {
    int position = find_parameter(self->kernel, keyword);
    const char *complaint = NULL;
    if (position < 0) complaint = "an unexpected keyword argument";
    else if (position < self->kernel->positional_only_count) complaint = "a keyword for the positional-only argument";
    else if (self->arguments[position].object) complaint = "multiple values for argument";
    if (complaint) {
        PyErr_Format(PyExc_TypeError, "%s() got %s %R", self->kernel->method.ml_name, complaint, keyword);
        return false;
    }
    self->arguments[position].object = value;
    return true;
}

bool msimd_bind(msimd_invocation *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords) {
    const msimd_kernel *kernel = self->kernel;
    if (count > kernel->positional_count) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional argument%s (%zd given)", kernel->method.ml_name,
                     kernel->positional_count, kernel->positional_count == 1 ? "" : "s", count);
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) self->arguments[i].object = values[i];
    for (Py_ssize_t i = 0, end = keywords ? PyTuple_Size(keywords) : 0; i < end; i++)
        if (!bind_keyword(self, PyTuple_GetItem(keywords, i), values[count + i])) return false;
    for (Py_ssize_t i = count; i < kernel->parameter_count; i++)
        if (!self->arguments[i].object && kernel->parameters[i].default_value.kind == MSIMD_NOT_A_NUMBER) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'", kernel->method.ml_name,
                         kernel->parameters[i].name);
            return false;
        }
    return true;
}

static int scalars_affinity(const msimd_invocation *self, const msimd_specialisation *candidate) {
    int total = 0;
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (!msimd_is_array(&candidate->parameters[i]))
            total += msimd_scalar_affinity(&self->arguments[i], candidate->parameters[i].dtype);
    return total;
}

/* The arrays decide. Where they leave a choice, the scalars do. */
bool msimd_choose_specialisation(msimd_invocation *self) {
    const msimd_specialisation *first = self->kernel->specialisations;
    const msimd_specialisation *end = first + self->kernel->specialisation_count;
    for (const msimd_specialisation *candidate = first; candidate < end; candidate++)
        if (msimd_takes_arrays(self, candidate, self->kernel->parameter_count) &&
            (!self->chosen || scalars_affinity(self, candidate) > scalars_affinity(self, self->chosen)))
            self->chosen = candidate;
    if (self->chosen) return true;

    int culprit = 0; /* the first array that no specialisation takes, given those before it */
    for (const msimd_specialisation *candidate = first; candidate < end; candidate++)
        while (msimd_takes_arrays(self, candidate, culprit + 1)) culprit++;
    return msimd_reject_array(self, culprit, true);
}
