/* Tuples, lists, None and strings, on their way into a kernel and out of it. */
#include "calls/invocation.h"

#include <string.h>

enum { LEAVES_ON_STACK = 64 };

/* An attempt to match a call's arguments to a form. */
typedef struct {
    msimd_state *state;
    const msimd_kernel *kernel;
    PyObject **leaves; /* the next place for a scalar or an array */
    int doubts;        /* how many of those are not plainly what their patterns want */
} matching;

static bool is_text(PyObject *object, const char *text) {
    Py_ssize_t length;
    const char *own = PyUnicode_Check(object) ? PyUnicode_AsUTF8AndSize(object, &length) : NULL;
    if (!own) PyErr_Clear(); /* No pattern has a lone surrogate. */
    return own && strlen(text) == (size_t)length && strcmp(own, text) == 0;
}

/* A plain tuple will do for a named one, but not one whose items go by other names. */
static bool has_fields(PyObject *tuple, const msimd_pattern *pattern) {
    if (!pattern->named || PyTuple_CheckExact(tuple)) return true;
    PyObject *fields = PyObject_GetAttrString((PyObject *)Py_TYPE(tuple), "_fields");
    bool agree = fields && PyTuple_Check(fields) && PyTuple_Size(fields) == pattern->count;
    for (int i = 0; agree && i < pattern->count; i++)
        agree = is_text(PyTuple_GetItem(fields, i), pattern->named->fields[i]);
    PyErr_Clear();
    Py_XDECREF(fields);
    return agree;
}

static char kind_of(matching *self, PyObject *object) {
    msimd_dtype unused;
    return msimd_kind_of_number(self->state, object, &unused);
}

static bool is_constant(matching *self, PyObject *object, const msimd_pattern *pattern) {
    char kind = kind_of(self, object);
    if (pattern->kind == MSIMD_IS_TRUTH ? kind != 'b' : kind != 'i' && kind != 'u') return false;
    int overflow = 0;
    int64_t number = kind == 'b' ? PyObject_IsTrue(object) : PyLong_AsLongLongAndOverflow(object, &overflow);
    bool is_equal = number == pattern->number && !overflow && !PyErr_Occurred();
    PyErr_Clear();
    return is_equal;
}

/* Whatever else is wrong with a scalar or an array, the flat kernel will say. */
static bool match_leaf(matching *self, PyObject *object, const msimd_pattern *pattern) {
    *self->leaves++ = object;
    bool wants_array = pattern->kind == MSIMD_AN_ARRAY;
    if (!object) return true;
    if (object == Py_None || PyUnicode_Check(object)) return false;
    if (msimd_is_sequence(object)) return self->doubts++, wants_array && self->kernel->casting;
    if (self->kernel->form_count == 1) return true;
    msimd_argument array;
    array.object = object;
    bool is_number = !(msimd_read_ndarray(self->state, &array) && array.view.rank) && kind_of(self, object);
    self->doubts += is_number == wants_array;
    return true;
}

/* Of bool, int and float, a list's type takes those up to itself, with a doubt for each step. */
static int steps_to(msimd_dtype dtype, char kind) {
    int given = kind == 'b' ? 0 : kind == 'i' || kind == 'u' ? 1 : kind == 'f' ? 2 : 3;
    return (dtype == MSIMD_BOOL ? 0 : dtype == MSIMD_I64 ? 1 : 2) - given;
}

static bool match_list(matching *self, PyObject *object, msimd_dtype dtype) {
    *self->leaves++ = object;
    if (!PyList_Check(object)) return false;
    int fewest = 2;
    for (Py_ssize_t i = 0; self->kernel->form_count > 1 && fewest >= 0 && i < PyList_Size(object); i++) {
        PyObject *item = PySequence_GetItem(object, i);
        fewest = item ? (int)msimd_min(fewest, steps_to(dtype, kind_of(self, item))) : -1;
        Py_XDECREF(item);
    }
    PyErr_Clear();
    self->doubts += self->kernel->form_count > 1 ? fewest : 0;
    return fewest >= 0;
}

/* With no object, it is part of a default, whose numbers the flat kernel has. */
static bool match(matching *self, PyObject *object, const msimd_pattern *pattern) {
    switch (pattern->kind) {
    case MSIMD_A_NUMBER: case MSIMD_AN_ARRAY: return match_leaf(self, object, pattern);
    case MSIMD_A_LIST: return match_list(self, object, pattern->dtype);
    case MSIMD_IS_NONE: return !object || object == Py_None;
    case MSIMD_IS_TEXT: return !object || is_text(object, pattern->text);
    case MSIMD_IS_INTEGER: case MSIMD_IS_TRUTH: return !object || is_constant(self, object, pattern);
    case MSIMD_A_TUPLE: break;
    }
    if (object && !(PyTuple_Check(object) && PyTuple_Size(object) == pattern->count && has_fields(object, pattern)))
        return false;
    for (int i = 0; i < pattern->count; i++)
        if (!match(self, object ? PyTuple_GetItem(object, i) : NULL, &pattern->items[i])) return false;
    return true;
}

/* Returns how many parameters match, from the first. */
static int match_form(matching *self, PyObject *const *bound, const msimd_form *form) {
    int count = 0;
    for (; count < self->kernel->parameter_count; count++) {
        const msimd_pattern *pattern = &form->patterns[count];
        if (!(bound[count] || pattern->is_default) || !match(self, bound[count], pattern)) break;
    }
    return count;
}

/* Short enough for a message, whatever it holds. */
static PyObject *describe(PyObject *object, int depth) {
    enum { LONGEST = 8 };
    if (!object) return PyUnicode_FromString("its default");
    bool is_small_integer = PyLong_Check(object) && (PyLong_AsLongLong(object) != -1 || !PyErr_Occurred());
    PyErr_Clear();
    if (object == Py_None || PyUnicode_Check(object) || (is_small_integer && !depth))
        return PyUnicode_FromFormat("%.60R", object);
    PyObject *text = PyType_GetName(Py_TYPE(object));
    if (!text || !PyTuple_Check(object) || depth == LONGEST) return text;
    Py_ssize_t count = PyTuple_Size(object);
    if (count == 0 || count > LONGEST) {
        PyUnicode_AppendAndDel(&text, PyUnicode_FromFormat(" of %zd items", count));
        return text;
    }
    for (Py_ssize_t i = 0; text && i < count; i++) {
        PyObject *item = describe(PyTuple_GetItem(object, i), depth + 1);
        const char *before = i ? ", " : "[", *after = i + 1 < count ? "" : "]";
        PyUnicode_AppendAndDel(&text, item ? PyUnicode_FromFormat("%s%U%s", before, item, after) : NULL);
        Py_XDECREF(item);
    }
    return text;
}

static PyObject *reject(matching start, PyObject *const *bound, int position) {
    const msimd_kernel *kernel = start.kernel;
    bool suits_some_form = !bound[position];
    for (int i = 0; !suits_some_form && i < kernel->form_count; i++) {
        matching attempt = start;
        suits_some_form = match(&attempt, bound[position], &kernel->forms[i].patterns[position]);
    }
    const char *name = kernel->parameters[position].name;
    PyObject *actual = describe(bound[position], 0);
    if (actual && suits_some_form)
        PyErr_Format(PyExc_TypeError, "%s() argument '%s' cannot be %U, given the arguments before it",
                     kernel->method.ml_name, name, actual);
    else if (actual)
        PyErr_Format(PyExc_TypeError, "%s() argument '%s' must be %s, not %U", kernel->method.ml_name, name,
                     kernel->expected[position], actual);
    Py_XDECREF(actual);
    return NULL;
}

static bool read_item(msimd_state *state, PyObject *item, msimd_dtype dtype, char *place) {
    msimd_dtype unused;
    if (steps_to(dtype, msimd_kind_of_number(state, item, &unused)) < 0) return false;
    msimd_word word;
    if (dtype == MSIMD_F64) word.f64 = PyFloat_AsDouble(item);
    else if (dtype == MSIMD_I64 && PyIndex_Check(item)) word.i = PyLong_AsLongLong(item);
    else word.i = PyObject_IsTrue(item);
    if (dtype == MSIMD_BOOL) *place = (char)word.i;
    else memcpy(place, &word, sizeof word);
    return !PyErr_Occurred();
}

/* A list's items, as a memoryview. */
static PyObject *read_list(PyObject *module, const msimd_kernel *flat, int position, PyObject *list) {
    msimd_dtype dtype = flat->specialisations->parameters[position].dtype;
    PyObject *items = PyList_AsTuple(list); /* Converting an item may run code that changes the list. */
    Py_ssize_t count = items ? PyTuple_Size(items) : 0, size = msimd_dtypes[dtype].size;
    PyObject *bytes = items ? PyBytes_FromStringAndSize(NULL, count * size) : NULL;
    for (Py_ssize_t i = 0; bytes && i < count; i++) {
        PyObject *item = PyTuple_GetItem(items, i);
        if (read_item(PyModule_GetState(module), item, dtype, PyBytes_AsString(bytes) + i * size)) continue;
        bool is_too_large = PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_OverflowError);
        if (is_too_large || !PyErr_Occurred())
            PyErr_Format(is_too_large ? PyExc_OverflowError : PyExc_TypeError,
                         "%s() argument '%s' must be a list of %s, but its item %zd is %s", flat->method.ml_name,
                         flat->parameters[position].name, msimd_dtypes[dtype].name, i,
                         is_too_large ? "too large" : "not one");
        Py_CLEAR(bytes);
    }
    PyObject *view = bytes ? PyMemoryView_FromObject(bytes) : NULL;
    const char *format = dtype == MSIMD_BOOL ? "?" : dtype == MSIMD_I64 ? "q" : "d";
    PyObject *typed = view ? PyObject_CallMethod(view, "cast", "s", format) : NULL;
    Py_XDECREF(view);
    Py_XDECREF(bytes);
    Py_XDECREF(items);
    return typed;
}

/* Gives each list the items that the kernel left in its copy, and returns the kernel's own result. */
static PyObject *update_lists(const msimd_form *form, PyObject *const *lists, PyObject *results) {
    for (int i = 0; i < form->list_count; i++) {
        PyObject *items = PyTuple_GetItem(results, 1 + i);
        for (int other = 0; items != Py_None && other < form->list_count; other++)
            if (other != i && lists[other] == lists[i])
                return PyErr_Format(PyExc_ValueError, "%s() changes its argument '%s', which is also '%s'; pass a copy",
                                    form->flat.method.ml_name, form->flat.parameters[form->lists[i]].name,
                                    form->flat.parameters[form->lists[other]].name);
        if (items != Py_None && PyList_SetSlice(lists[i], 0, PY_SSIZE_T_MAX, items) < 0) return NULL;
    }
    return Py_NewRef(PyTuple_GetItem(results, 0));
}

/* After the leaves there is room for the lists. */
static PyObject *invoke_with_lists(PyObject *module, const msimd_form *form, PyObject **leaves) {
    PyObject **lists = leaves + form->flat.parameter_count, *results = NULL;
    int done = 0;
    for (; done < form->list_count; done++) {
        int position = form->lists[done];
        lists[done] = leaves[position];
        if (!(leaves[position] = read_list(module, &form->flat, position, lists[done]))) break;
    }
    if (done == form->list_count) results = msimd_invoke(module, leaves, form->flat.parameter_count, NULL, &form->flat);
    while (done--) Py_DECREF(leaves[form->lists[done]]);
    PyObject *result = results ? update_lists(form, lists, results) : NULL;
    Py_XDECREF(results);
    return result;
}

static PyObject *invoke_bound(PyObject *module, const msimd_kernel *kernel, PyObject *const *bound, PyObject **leaves) {
    const matching start = {PyModule_GetState(module), kernel, leaves, 0};
    const msimd_form *best = NULL;
    int fewest_doubts = INT_MAX, furthest = 0;
    for (const msimd_form *form = kernel->forms; fewest_doubts && form < kernel->forms + kernel->form_count; form++) {
        matching attempt = start;
        int count = match_form(&attempt, bound, form);
        if (count == kernel->parameter_count && attempt.doubts < fewest_doubts)
            best = form, fewest_doubts = attempt.doubts;
        if (count > furthest) furthest = count;
    }
    if (!best) return reject(start, bound, furthest);
    if (fewest_doubts) { /* Later attempts have overwritten its leaves. */
        matching again = start;
        int count = match_form(&again, bound, best);
        if (count < kernel->parameter_count) return reject(start, bound, count);
    }
    if (best->list_count) return invoke_with_lists(module, best, leaves);
    return msimd_invoke(module, leaves, best->flat.parameter_count, NULL, &best->flat);
}

/* A signature shows such a default as `...`, so that may be passed for it too. */
static PyObject *invoke_with_defaults(PyObject *module, const msimd_kernel *kernel, PyObject **bound, int position) {
    for (; kernel->default_arrays && position < kernel->parameter_count; position++) {
        const Py_buffer *buffer = &kernel->default_arrays[position];
        if (!buffer->buf || (bound[position] && bound[position] != Py_Ellipsis)) continue;
        PyObject *view = bound[position] = PyMemoryView_FromBuffer(buffer);
        PyObject *result = view ? invoke_with_defaults(module, kernel, bound, position + 1) : NULL;
        Py_XDECREF(view);
        return result;
    }
    return invoke_bound(module, kernel, bound, bound + kernel->parameter_count);
}

/* Here the kernel's `word_count` is the most leaves that any form has. */
PyObject *msimd_invoke_form(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keywords,
                            const msimd_kernel *kernel) {
    PyObject *on_stack[LEAVES_ON_STACK];
    size_t room = (size_t)kernel->parameter_count + 2 * (size_t)kernel->word_count;
    PyObject **bound = room <= LEAVES_ON_STACK ? on_stack : PyMem_Malloc(room * sizeof *bound);
    if (!bound) return PyErr_NoMemory();
    bool binds = msimd_bind(kernel, bound, values, count, keywords);
    PyObject *result = binds ? invoke_with_defaults(module, kernel, bound, 0) : NULL;
    if (bound != on_stack) PyMem_Free(bound);
    return result;
}

PyObject *msimd_return_text(msimd_invocation *self, const msimd_result *result) {
    (void)self;
    return PyUnicode_FromString(result->text);
}

PyObject *msimd_return_list(msimd_invocation *self, const msimd_result *result) {
    Py_ssize_t length = (Py_ssize_t)self->results->i;
    const msimd_word *columns = self->results + 1;
    int column_count = result->items->word_count;
    msimd_word *item = PyMem_Malloc((size_t)column_count * sizeof *item);
    PyObject *list = item ? PyList_New(length) : PyErr_NoMemory();
    for (Py_ssize_t i = 0; list && i < length; i++) {
        for (int word = 0; word < column_count; word++) item[word] = ((const msimd_word *)columns[word].p)[i];
        self->results = item;
        PyObject *object = result->items->convert(self, result->items);
        if (!object || PyList_SetItem(list, i, object) < 0) Py_CLEAR(list);
    }
    PyMem_Free(item);
    self->results = columns + column_count;
    return list;
}

PyObject *msimd_return_union(msimd_invocation *self, const msimd_result *result) {
    const msimd_word *start = self->results++;
    const msimd_result *choice = result->items;
    for (; choice < result->items + start->i; choice++) self->results += choice->word_count;
    PyObject *object = choice->convert(self, choice);
    self->results = start + result->word_count;
    return object;
}

/* The package may have been vendored, and then its modules' names have a prefix that they were not built with. */
static PyObject *import_home(PyObject *module, const char *home) {
    const char *own = PyModule_GetName(module), *built_as = msimd_table_of(module)->name;
    if (!own) return NULL;
    size_t length = strlen(own), suffix = strlen(built_as);
    bool is_vendored = length > suffix && own[length - suffix - 1] == '.' && !strcmp(own + length - suffix, built_as);
    PyObject *name = PyUnicode_FromStringAndSize(own, is_vendored ? (Py_ssize_t)(length - suffix) : 0);
    if (name) PyUnicode_AppendAndDel(&name, PyUnicode_FromString(strcmp(home, built_as) || is_vendored ? home : own));
    PyObject *found = name ? PyImport_GetModule(name) : NULL;
    if (name && !found && !PyErr_Occurred()) found = PyImport_Import(name);
    Py_XDECREF(name);
    return found;
}

/* For a class that no module holds, as in a script: one of the same name and fields, which `module` keeps. */
static PyObject *stand_in_class(PyObject *module, const msimd_result *result) {
    PyObject *key = PyUnicode_FromFormat("_msimd_class_%p", (const void *)result->named);
    PyObject *found = key ? Py_XNewRef(PyDict_GetItemWithError(PyModule_GetDict(module), key)) : NULL;
    if (key && !found) {
        PyObject *fields = PyUnicode_FromString("");
        for (int i = 0; fields && i < result->count; i++)
            PyUnicode_AppendAndDel(&fields, PyUnicode_FromFormat("%s ", result->named->fields[i]));
        PyObject *collections = fields ? PyImport_ImportModule("collections") : NULL;
        found = collections ? PyObject_CallMethod(collections, "namedtuple", "sO", result->named->name, fields) : NULL;
        if (found && PyDict_SetItem(PyModule_GetDict(module), key, found) < 0) Py_CLEAR(found);
        Py_XDECREF(collections);
        Py_XDECREF(fields);
    }
    Py_XDECREF(key);
    return found;
}

static PyObject *find_class(PyObject *module, const msimd_result *result) {
    if (!result->named->module) return stand_in_class(module, result);
    PyObject *home = import_home(module, result->named->module);
    PyObject *found = home ? PyObject_GetAttrString(home, result->named->name) : NULL;
    Py_XDECREF(home);
    return found;
}

PyObject *msimd_return_named_tuple(msimd_invocation *self, const msimd_result *result) {
    PyObject *items = msimd_return_tuple(self, result);
    PyObject *class = items ? find_class(self->module, result) : NULL;
    PyObject *tuple = class ? PyObject_Call(class, items, NULL) : NULL;
    Py_XDECREF(class);
    Py_XDECREF(items);
    return tuple;
}
