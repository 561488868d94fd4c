#include <Python.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "untouched"};

PyMODINIT_FUNC PyInit_untouched(void) { return PyModuleDef_Init(&definition); }
