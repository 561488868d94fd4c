// Its static constructor runs as soon as the file is opened, and where it may, uses AVX2.
#include <Python.h>

static int constructed = [] {
#ifdef __AVX2__
    asm volatile("vpaddd %%ymm0, %%ymm0, %%ymm0" ::: "xmm0");
    return 256;
#else
    asm volatile("");
    return 128;
#endif
}();

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "eager"};

PyMODINIT_FUNC PyInit_eager() {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "constructed", constructed);
    return module;
}
