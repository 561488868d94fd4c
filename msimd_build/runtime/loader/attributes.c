/* Puts __msimd_target__ and __msimd_targets__ on a module that knows nothing of them. */
#include <stdlib.h>

#include "loader.h"

#include "../calls/portable.h"

/* A module definition to which we have added a create slot. There are several only after an editable one is edited. */
typedef struct patched_definition {
    struct patched_definition *next;
    const PyModuleDef *definition; /* NULL for a module that has only the slots from its PyModExport */
    msimd_choice choice;
    msimd_create_function *create; /* the module's own, or NULL */
    void *slots;
} patched_definition;

static patched_definition *all_patched; /* Each is complete before it is listed, and is never changed or freed. */
static msimd_atomic list_lock;

static void lock_list(void) {
    while (!msimd_replace(&list_lock, false, true)) {}
}

static void unlock_list(void) { msimd_store(&list_lock, false); }

static patched_definition *find_patched(const PyModuleDef *definition) {
    patched_definition *each = all_patched;
    while (each && each->definition != definition) each = each->next;
    return each;
}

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
    lock_list();
    const patched_definition *patched = find_patched(definition);
    unlock_list();
    PyObject *module;
    if (patched->create) {
        module = patched->create(spec, definition);
    } else {
        PyObject *name = PyObject_GetAttrString(spec, "name");
        module = name ? PyModule_NewObject(name) : NULL;
        Py_XDECREF(name);
    }
    if (!module || PyErr_Occurred() || set_attributes(module, &patched->choice) == 0) return module;
    if (!PyModule_Check(module) && PyErr_ExceptionMatches(PyExc_AttributeError)) { /* It takes no attributes. */
        PyErr_Clear();
        return module;
    }
    Py_DECREF(module);
    return NULL;
}

/* The record of a definition, or with none, that of the exported slots. NULL if there is no memory. */
static patched_definition *patched_for(const PyModuleDef *definition, msimd_slot *exported,
                                       const msimd_choice *choice) {
    patched_definition *patched = find_patched(definition);
    if (patched || !(patched = malloc(sizeof *patched))) return patched;
    *patched = (patched_definition){all_patched, definition, *choice, create_with_attributes, NULL};
    if (definition) patched->slots = msimd_copy_defined_slots(definition->m_slots, &patched->create);
    else patched->slots = msimd_copy_exported_slots(exported, &patched->create);
    if (patched->slots) return all_patched = patched;
    free(patched);
    return NULL;
}

/* The definition keeps its address, by which PyType_GetModuleByDef knows it. Some PyInits rewrite it at each call. */
static bool patch(PyModuleDef *definition, const msimd_choice *choice) {
    lock_list();
    patched_definition *patched = patched_for(definition, NULL, choice);
    if (patched && definition->m_slots != patched->slots) definition->m_slots = patched->slots;
    unlock_list();
    return patched != NULL;
}

static PyObject *msimd_with_attributes(PyObject *result, const msimd_choice *choice) {
    if (!result || !Py_TYPE(result) || PyErr_Occurred()) return result; /* Python reports these failures itself. */
    if (PyObject_TypeCheck(result, &PyModuleDef_Type))
        return patch((PyModuleDef *)result, choice) ? result : PyErr_NoMemory();
    if (PyModule_Check(result) && set_attributes(result, choice) < 0) Py_CLEAR(result);
    return result;
}

static msimd_slot *msimd_slots_with_attributes(msimd_slot *slots, const msimd_choice *choice) {
    if (!slots || PyErr_Occurred()) return slots;
    lock_list();
    patched_definition *patched = patched_for(NULL, slots, choice);
    unlock_list();
    if (!patched) PyErr_NoMemory();
    return patched ? patched->slots : NULL;
}
