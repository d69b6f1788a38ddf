// Python's arrays as libquintet's: buffers, and capsules of DLPack.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <quintet.h>
#include <stdbool.h>

enum { MOST_AXES = 32 };

// It points into itself, and keeps the memory alive until borrowed_release.
struct borrowed {
    quintet_array array;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
    Py_buffer buffer;
    PyObject *capsule;
};

// A failure has set an exception, and leaves nothing to release. `name` must outlive the result.
bool borrow(PyObject *object, const char *name, bool writes, struct borrowed *borrowed);
void borrowed_release(struct borrowed *borrowed);

// As NumPy, PyTorch, CuPy and JAX all call it.
PyObject *type_name(const quintet_array *array);
