/* Puts __msimd_target__ and __msimd_targets__ on a module that knows nothing of them. */
#include <stdlib.h>

#include "loader.h"

#include "../calls/portable.h"

typedef PyObject *create_function(PyObject *spec, PyModuleDef *definition);

/* Written once, before Python is shown the slots. */
static struct {
    PyModuleDef_Slot *slots;
    create_function *create; /* the module's own, or NULL */
    const msimd_choice *choice;
} adopted;

static int set_attributes(PyObject *module, const msimd_choice *choice) {
    const msimd_loader *loader = choice->loader;
    PyObject *target = PyUnicode_FromString(choice->target);
    PyObject *targets = target ? PyTuple_New(loader->variant_count) : NULL;
    for (int i = 0; targets && i < loader->variant_count; i++) {
        PyObject *name = PyUnicode_FromString(loader->variants[i].target);
        if (!name || PyTuple_SetItem(targets, i, name) < 0) Py_CLEAR(targets);
    }
    int status = targets ? PyObject_SetAttrString(module, "__msimd_target__", target) : -1;
    if (status == 0) status = PyObject_SetAttrString(module, "__msimd_targets__", targets);
    Py_XDECREF(targets);
    Py_XDECREF(target);
    return status;
}

/* Done on creation, not in an exec slot, because Python refuses those where a module makes itself of another type. */
static PyObject *create_with_attributes(PyObject *spec, PyModuleDef *definition) {
    PyObject *module;
    if (adopted.create) {
        module = adopted.create(spec, definition);
    } else {
        PyObject *name = PyObject_GetAttrString(spec, "name");
        module = name ? PyModule_NewObject(name) : NULL;
        Py_XDECREF(name);
    }
    if (!module || PyErr_Occurred() || set_attributes(module, adopted.choice) == 0) return module;
    if (!PyModule_Check(module) && PyErr_ExceptionMatches(PyExc_AttributeError)) { /* It has no room for them. */
        PyErr_Clear();
        return module;
    }
    Py_DECREF(module);
    return NULL;
}

static PyModuleDef_Slot *copy_slots(const PyModuleDef_Slot *own) {
    size_t count = 0;
    while (own && own[count].slot) count++;
    PyModuleDef_Slot *slots = calloc(count + 2, sizeof *slots), *next = slots;
    if (!slots) return NULL;
    for (size_t i = 0; i < count; i++) {
        if (own[i].slot == Py_mod_create) adopted.create = (create_function *)own[i].value;
        else *next++ = own[i];
    }
    *next = (PyModuleDef_Slot){Py_mod_create, (void *)create_with_attributes};
    return slots;
}

/* The definition keeps its address, by which PyType_GetModuleByDef knows it. Some PyInits rewrite it at each call. */
static bool adopt(PyModuleDef *definition, const msimd_choice *choice) {
    static msimd_atomic locked;
    while (!msimd_replace(&locked, false, true)) {}
    if (!adopted.slots) {
        adopted.choice = choice;
        adopted.slots = copy_slots(definition->m_slots);
    }
    bool copied = adopted.slots != NULL;
    if (copied && definition->m_slots != adopted.slots) definition->m_slots = adopted.slots;
    msimd_store(&locked, false);
    return copied;
}

static PyObject *msimd_with_attributes(PyObject *result, const msimd_choice *choice) {
    if (!result || !Py_TYPE(result) || PyErr_Occurred()) return result; /* Python has the right words for these. */
    if (PyObject_TypeCheck(result, &PyModuleDef_Type))
        return adopt((PyModuleDef *)result, choice) ? result : PyErr_NoMemory();
    if (PyModule_Check(result) && set_attributes(result, choice) < 0) Py_CLEAR(result);
    return result;
}
