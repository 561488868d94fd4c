/* Matches a call's values to a kernel's parameters, and their types to one of its specialisations. */
#include "steps.h"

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

static bool bind_keyword(const msimd_kernel *kernel, PyObject **bound, PyObject *keyword, PyObject *value) {
    int position = find_parameter(kernel, keyword);
    const char *complaint = NULL;
    if (position < 0) complaint = "an unexpected keyword argument";
    else if (position < kernel->positional_only_count) complaint = "a keyword for the positional-only argument";
    else if (bound[position]) complaint = "multiple values for argument";
    if (complaint) {
        PyErr_Format(PyExc_TypeError, "%s() got %s %R", kernel->method.ml_name, complaint, keyword);
        return false;
    }
    bound[position] = value;
    return true;
}

bool msimd_bind(const msimd_kernel *kernel, PyObject **bound, PyObject *const *values, Py_ssize_t count,
                PyObject *keywords) {
    if (count > kernel->positional_count) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional argument%s (%zd given)", kernel->method.ml_name,
                     kernel->positional_count, kernel->positional_count == 1 ? "" : "s", count);
        return false;
    }
    for (Py_ssize_t i = 0; i < kernel->parameter_count; i++) bound[i] = i < count ? values[i] : NULL;
    for (Py_ssize_t i = 0, end = keywords ? PyTuple_Size(keywords) : 0; i < end; i++)
        if (!bind_keyword(kernel, bound, PyTuple_GetItem(keywords, i), values[count + i])) return false;
    for (Py_ssize_t i = count; i < kernel->parameter_count; i++)
        if (!bound[i] && !kernel->parameters[i].has_default) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'", kernel->method.ml_name,
                         kernel->parameters[i].name);
            return false;
        }
    return true;
}

int msimd_scalars_affinity(const msimd_invocation *self, const msimd_specialisation *candidate) {
    int total = 0;
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (!msimd_is_array(&candidate->parameters[i]))
            total += scalar_affinity(&self->arguments[i], candidate->parameters[i].dtype);
    return total;
}

/* The arrays decide. Where they leave a choice, the scalars do. */
static bool choose_specialisation(msimd_invocation *self) {
    const msimd_specialisation *first = self->kernel->specialisations;
    const msimd_specialisation *end = first + self->kernel->specialisation_count;
    for (const msimd_specialisation *candidate = first; candidate < end; candidate++)
        if (msimd_takes_arrays(self, candidate, self->kernel->parameter_count) &&
            (!self->chosen || msimd_scalars_affinity(self, candidate) > msimd_scalars_affinity(self, self->chosen)))
            self->chosen = candidate;
    if (self->chosen) return true;

    int culprit = 0; /* the first array that no specialisation takes, given those before it */
    for (const msimd_specialisation *candidate = first; candidate < end; candidate++)
        while (msimd_takes_arrays(self, candidate, culprit + 1)) culprit++;
    return msimd_reject_array(self, culprit, true);
}
