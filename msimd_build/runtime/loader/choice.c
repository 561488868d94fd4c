/* Chooses a variant and opens it, with all that the user is told on the way. */
#include <stdarg.h>
#include <string.h>

#include "loader.h"

typedef struct {
    const msimd_loader *loader;
    msimd_features usable, under_ceiling, not_disabled;
    bool debug;
} situation;

static int next_variant(const situation *now, int start) {
    return msimd_next_variant(now->loader->variants, now->loader->variant_count, start, now->usable,
                              now->under_ceiling & now->not_disabled);
}

/* Any exception that is set becomes the cause of the ImportError. */
static void refuse(const msimd_loader *loader, const char *format, ...) {
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (traceback) PyException_SetTraceback(cause, traceback);
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *name = message ? PyUnicode_FromString(loader->name) : NULL;
    PyObject *error = name ? PyObject_CallFunctionObjArgs(PyExc_ImportError, message, NULL) : NULL;
    if (error && PyObject_SetAttrString(error, "name", name) == 0) {
        if (cause) PyException_SetCause(error, Py_NewRef(cause));
        PyErr_SetObject(PyExc_ImportError, error);
    }
    PyObject *owned[] = {type, cause, traceback, message, name, error};
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) Py_XDECREF(owned[i]);
}

typedef struct {
    char text[1024]; /* enough for 64 names */
} feature_list;

static const char *list_features(const msimd_loader *loader, msimd_features features, feature_list *list) {
    const msimd_feature *table = loader->architecture->features;
    size_t used = 0;
    list->text[0] = '\0';
    for (int i = 0; table[i].name && used < sizeof list->text; i++)
        if (features >> i & 1)
            used += (size_t)PyOS_snprintf(list->text + used, sizeof list->text - used, used ? ", %s" : "%s",
                                          table[i].name);
    return list->text;
}

/* The environment */

typedef struct {
    const char *variable, *kind;
} setting;

static void warn_of_name(void *context, const char *name, size_t length) {
    const setting *from = context;
    PyObject *text = PyErr_Occurred() ? NULL : PyUnicode_DecodeUTF8(name, (Py_ssize_t)length, "replace");
    if (text) PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s: %.80R is not a known %s, and is ignored", from->variable,
                               text, from->kind);
    Py_XDECREF(text);
}

typedef msimd_features setting_parser(const msimd_architecture *, const char *, msimd_complaint *, void *);

static bool read_limit(const msimd_loader *loader, setting from, setting_parser *parse, msimd_features *allowed) {
    PyObject *value = msimd_environment(from.variable);
    if (!value) return false;
    *allowed = parse(loader->architecture, PyBytes_AsString(value), warn_of_name, &from);
    Py_DECREF(value);
    return !PyErr_Occurred();
}

static bool read_situation(const msimd_loader *loader, situation *now) {
    msimd_probe probe = {0};
    msimd_read_cpu(loader->architecture, &probe);
    now->loader = loader;
    now->usable = msimd_usable(loader->architecture, &probe);
    PyObject *debug = msimd_environment("MSIMD_DEBUG");
    if (!debug) return false;
    now->debug = PyBytes_Size(debug) > 0 && strcmp(PyBytes_AsString(debug), "0") != 0;
    Py_DECREF(debug);
    return read_limit(loader, (setting){"MSIMD_TARGET", "target"}, msimd_under_ceiling, &now->under_ceiling) &&
           read_limit(loader, (setting){"MSIMD_DISABLE", "feature"}, msimd_not_disabled, &now->not_disabled);
}

/* The project's `select` function */

static PyObject *candidates(const situation *now) {
    PyObject *names = PyList_New(0);
    for (int i = next_variant(now, 0); names && i < now->loader->variant_count; i = next_variant(now, i + 1)) {
        PyObject *name = PyUnicode_FromString(now->loader->variants[i].target);
        if (!name || PyList_Append(names, name) < 0) Py_CLEAR(names);
        Py_XDECREF(name);
    }
    PyObject *tuple = names ? PyList_AsTuple(names) : NULL;
    Py_XDECREF(names);
    return tuple;
}

static PyObject *call_select(const msimd_loader *loader, PyObject *targets) {
    PyObject *home = PyImport_ImportModule(loader->select_module);
    PyObject *answer = home ? PyObject_CallMethod(home, loader->select_function, "sO", loader->name, targets) : NULL;
    Py_XDECREF(home);
    if (!answer && PyErr_ExceptionMatches(PyExc_Exception))
        refuse(loader, "%s: its select function, %s:%s, failed", loader->name, loader->select_module,
               loader->select_function);
    return answer;
}

static int candidate_named(const situation *now, PyObject *name) {
    const msimd_loader *loader = now->loader;
    for (int i = next_variant(now, 0); PyUnicode_Check(name) && i < loader->variant_count; i = next_variant(now, i + 1))
        if (PyUnicode_CompareWithASCIIString(name, loader->variants[i].target) == 0) return i;
    return -1;
}

/* The variant to try first, or -1 with an exception. */
static int first_variant(const situation *now) {
    const msimd_loader *loader = now->loader;
    if (!loader->select_module) return next_variant(now, 0);
    PyObject *targets = candidates(now);
    PyObject *answer = targets ? call_select(loader, targets) : NULL;
    int index = answer ? candidate_named(now, answer) : -1;
    if (answer && index < 0 &&
        PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s: %s:%s returned %.300R, which is not one of %R, and is ignored",
                         loader->name, loader->select_module, loader->select_function, answer, targets) == 0)
        index = next_variant(now, 0);
    Py_XDECREF(answer);
    Py_XDECREF(targets);
    return index;
}

/* Opening */

static void explain_skipping(const situation *now, const msimd_variant *variant) {
    const struct {
        msimd_features present;
        const char *words;
    } limits[] = {
        {now->usable, "this machine lacks"},
        {now->not_disabled, "MSIMD_DISABLE rules out"},
        {now->under_ceiling, "MSIMD_TARGET rules out"},
    };
    const char *name = now->loader->name;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        msimd_features missing = variant->needs & ~limits[i].present;
        if (!missing) continue;
        feature_list list;
        PySys_FormatStderr("msimd: %s: not %s: %s %s\n", name, variant->target, limits[i].words,
                           list_features(now->loader, missing, &list));
        return;
    }
    PySys_FormatStderr("msimd: %s: not %s: the select function passed it over\n", name, variant->target);
}

/* With nothing left to fall back on, a failure is an error. Otherwise it is a warning, which a filter may raise. */
static msimd_init_function *open_variant(const msimd_loader *loader, const msimd_variant *variant, const char *symbol) {
    bool is_last = variant == &loader->variants[loader->variant_count - 1];
    PyObject *reason = NULL;
    msimd_init_function *init = msimd_open_beside(variant->file, symbol, &reason);
    if (reason && is_last)
        refuse(loader, "%s: cannot load its %s variant: %U", loader->name, variant->target, reason);
    else if (reason)
        PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s: cannot load its %s variant, so a slower one is used: %U",
                         loader->name, variant->target, reason);
    Py_XDECREF(reason);
    return init;
}

static bool msimd_choose(const msimd_loader *loader, const char *symbol, msimd_choice *choice) {
    situation now;
    if (!read_situation(loader, &now)) return false;
    const msimd_variant *baseline = &loader->variants[loader->variant_count - 1];
    if (baseline->needs & ~now.usable) {
        feature_list list;
        refuse(loader, "%s needs an %s CPU, and this machine lacks %s. Build the package from source for an older one",
               loader->name, baseline->target, list_features(loader, baseline->needs & ~now.usable, &list));
        return false;
    }
    int first = first_variant(&now);
    for (int i = 0; !PyErr_Occurred(); i++) { /* The baseline opens or raises. */
        const msimd_variant *variant = &loader->variants[i];
        if (i < first || next_variant(&now, i) != i) {
            if (now.debug) explain_skipping(&now, variant);
            continue;
        }
        *choice = (msimd_choice){loader, variant->target, open_variant(loader, variant, symbol)};
        if (!choice->init) continue;
        if (now.debug) PySys_FormatStderr("msimd: %s: using %s\n", loader->name, variant->target);
        return true;
    }
    return false;
}
