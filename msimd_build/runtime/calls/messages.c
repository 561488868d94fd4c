/* The text of a kernel's exceptions, and of what it prints. kernel_abi.h describes the templates. */
#include "invocation.h"

#include <string.h>

static PyObject *format_number(char letter, msimd_word value, const char *spec, Py_ssize_t spec_length) {
    PyObject *number = letter == 'f'   ? PyFloat_FromDouble(value.f64)
                       : letter == 'b' ? PyBool_FromLong(value.i != 0)
                       : letter == 'u' ? PyLong_FromUnsignedLongLong(value.u)
                                       : PyLong_FromLongLong(value.i);
    PyObject *format = number ? PyUnicode_DecodeUTF8(spec, spec_length, "replace") : NULL;
    PyObject *text = format ? PyObject_Format(number, format) : NULL;
    Py_XDECREF(format);
    Py_XDECREF(number);
    return text;
}

PyObject *msimd_format(const char *at, const msimd_word *values) {
    const msimd_word *next = values;
    PyObject *text = PyUnicode_FromString("");
    while (text && *at) {
        size_t length = strcspn(at, "%");
        PyObject *piece;
        if (length || at[1] == '%') {
            piece = PyUnicode_DecodeUTF8(at, length ? (Py_ssize_t)length : 1, "replace");
            at += length ? length : 2;
        } else if (at[1] == '-') {
            if (values[0].i >= 0) break;
            at += 2;
            continue;
        } else {
            const char *letter = at[1] == '(' ? strchr(at, ')') + 1 : at + 1;
            piece = format_number(*letter, *next++, at + 2, at[1] == '(' ? letter - at - 3 : 0);
            at = letter + 1;
        }
        PyUnicode_AppendAndDel(&text, piece);
    }
    return text;
}

/* Like Python's own print(), it writes nothing where sys.stdout is None. */
static bool write_out(const char *message, const msimd_word *values, bool flush) {
    PyObject *file = Py_XNewRef(PySys_GetObject("stdout"));
    bool succeeded = true;
    if (file && file != Py_None) {
        PyObject *text = msimd_format(message, values);
        succeeded = text && PyFile_WriteObject(text, file, Py_PRINT_RAW) == 0;
        PyObject *flushed = succeeded && flush ? PyObject_CallMethod(file, "flush", NULL) : NULL;
        succeeded = succeeded && (flushed || !flush);
        Py_XDECREF(flushed);
        Py_XDECREF(text);
    }
    Py_XDECREF(file);
    return succeeded && PyErr_CheckSignals() == 0;
}

int32_t msimd_print(msimd_call *call, const char *message, const msimd_word *values, int32_t flush) {
    msimd_caller *caller = call->caller;
    bool succeeded;
    if (call->on_worker) { /* A ufunc's loop, which does not know whether it has the GIL. */
        PyGILState_STATE state = PyGILState_Ensure();
        succeeded = !PyErr_Occurred() && write_out(message, values, flush);
        PyGILState_Release(state);
    } else {
        if (caller->detached) PyEval_RestoreThread(caller->detached);
        succeeded = write_out(message, values, flush);
        if (caller->detached) caller->detached = PyEval_SaveThread();
    }
    if (!succeeded) msimd_store(&caller->interrupted, 1);
    return !succeeded;
}
