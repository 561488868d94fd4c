/* Copies a module's slots, with a create function of ours in place of its own.
 *
 * A loader for the stable ABI may be compiled before Python 3.15 and run on it, so 3.15's numbers are spelled out. */
#include <stdlib.h>

#include "loader.h"

enum { OLD_CREATE = 1, NEW_CREATE = 84, NESTED_NEW_SLOTS = 92, NESTED_OLD_SLOTS = 94, TOKEN = 110 };
enum { IS_STATIC = 2, IS_IN_POINTER = 4 }; /* flags */

typedef struct {
    msimd_slot *slots; /* NULL while they are only counted */
    size_t count;
    msimd_create_function *own_create;
    bool has_token;
} slot_list;

static msimd_slot pointer_slot(int id, void *pointer) {
    return (msimd_slot){.id = (uint16_t)id, .flags = IS_STATIC | IS_IN_POINTER, .value.pointer = pointer};
}

/* Flattens the lists that a slot names, and sets the create slot aside. */
static void append_slot(slot_list *list, msimd_slot slot) {
    if (slot.id == NESTED_NEW_SLOTS) {
        for (const msimd_slot *each = slot.value.pointer; each && each->id; each++) append_slot(list, *each);
    } else if (slot.id == NESTED_OLD_SLOTS) {
        for (const PyModuleDef_Slot *each = slot.value.pointer; each && each->slot; each++)
            append_slot(list, pointer_slot(each->slot, each->value));
    } else if (slot.id == OLD_CREATE || slot.id == NEW_CREATE) {
        list->own_create = (msimd_create_function *)slot.value.pointer;
    } else {
        list->has_token |= slot.id == TOKEN;
        if (list->slots) list->slots[list->count] = slot;
        list->count++;
    }
}

/* It has room for one more slot, and for the end. Its `slots` are NULL if there is no memory. */
static slot_list flattened(msimd_slot root, msimd_create_function *create) {
    slot_list counted = {0}, list = {0};
    append_slot(&counted, root);
    if (!(list.slots = calloc(counted.count + 3, sizeof *list.slots))) return list;
    append_slot(&list, root);
    list.slots[list.count++] = pointer_slot(OLD_CREATE, (void *)create);
    return list;
}

static msimd_slot *msimd_copy_exported_slots(msimd_slot *slots, msimd_create_function **create) {
    slot_list list = flattened(pointer_slot(NESTED_NEW_SLOTS, slots), *create);
    *create = list.own_create;
    /* PyType_GetModuleByToken knows such a module by the address of its slots, unless they name another token. */
    if (list.slots && !list.has_token) list.slots[list.count] = pointer_slot(TOKEN, slots);
    return list.slots;
}

static PyModuleDef_Slot *msimd_copy_defined_slots(PyModuleDef_Slot *slots, msimd_create_function **create) {
    slot_list list = flattened(pointer_slot(NESTED_OLD_SLOTS, slots), *create);
    *create = list.own_create;
    PyModuleDef_Slot *copy = list.slots ? calloc(list.count + 1, sizeof *copy) : NULL;
    if (copy && Py_Version >= 0x030F0000) { /* Some may have flags, which the old form cannot hold. */
        copy[0] = (PyModuleDef_Slot){NESTED_NEW_SLOTS, list.slots};
        return copy;
    }
    for (size_t i = 0; copy && i < list.count; i++)
        copy[i] = (PyModuleDef_Slot){list.slots[i].id, list.slots[i].value.pointer};
    free(list.slots);
    return copy;
}
