#include "python/exchange.h"

// DLPack's DLTensor, with which a capsule named "dltensor" starts.
struct dl_tensor {
    char *data;
    int32_t device_type, device_id;
    int32_t axes;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
};

enum { DL_CUDA = 2, DL_CUDA_MANAGED = 13 };
enum { DL_SIGNED = 0, DL_UNSIGNED = 1, DL_REAL = 2, DL_COMPLEX = 5, DL_BOOL = 6, DL_OTHER = 255 };

static const struct {
    const char *name;
    int code;
    int64_t bytes;
} types[] = {[QUINTET_BOOL] = {"bool", DL_BOOL, 1},
             [QUINTET_INT8] = {"int8", DL_SIGNED, 1},
             [QUINTET_INT16] = {"int16", DL_SIGNED, 2},
             [QUINTET_INT32] = {"int32", DL_SIGNED, 4},
             [QUINTET_INT64] = {"int64", DL_SIGNED, 8},
             [QUINTET_UINT8] = {"uint8", DL_UNSIGNED, 1},
             [QUINTET_UINT16] = {"uint16", DL_UNSIGNED, 2},
             [QUINTET_UINT32] = {"uint32", DL_UNSIGNED, 4},
             [QUINTET_UINT64] = {"uint64", DL_UNSIGNED, 8},
             [QUINTET_FLOAT16] = {"float16", DL_REAL, 2},
             [QUINTET_FLOAT32] = {"float32", DL_REAL, 4},
             [QUINTET_FLOAT64] = {"float64", DL_REAL, 8},
             [QUINTET_COMPLEX64] = {"complex64", DL_COMPLEX, 8},
             [QUINTET_COMPLEX128] = {"complex128", DL_COMPLEX, 16}};

PyObject *type_name(const quintet_array *array) {
    return array->type == QUINTET_TEXT ? PyUnicode_FromFormat("S%lld", (long long)array->width)
                                       : PyUnicode_FromString(types[array->type].name);
}

static bool take_type(quintet_array *array, int code, int64_t bytes) {
    for (size_t type = QUINTET_BOOL; type < sizeof types / sizeof *types; type++)
        if (types[type].code == code && types[type].bytes == bytes)
            array->type = (quintet_type)type;
    if (!array->type)
        PyErr_Format(PyExc_TypeError,
                     "%s: must hold integers, float16, float32, float64, complex64 or complex128",
                     array->name);
    return array->type;
}

static bool take_capsule(PyObject *capsule, struct borrowed *borrowed) {
    const struct dl_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    if (!tensor)
        return false;
    bool on_gpu = tensor->device_type == DL_CUDA || tensor->device_type == DL_CUDA_MANAGED;
    borrowed->array = (quintet_array){.name = borrowed->array.name,
                                      .data = tensor->data ? tensor->data + tensor->byte_offset : NULL,
                                      .axes = tensor->axes,
                                      .shape = tensor->shape,
                                      .strides = tensor->strides ? borrowed->strides : NULL,
                                      .device = on_gpu ? QUINTET_GPU : QUINTET_CPU};
    Py_INCREF(capsule); // it stays unused, so that its own destructor gives the memory back
    borrowed->capsule = capsule;
    int64_t bytes = tensor->bits / 8;
    if (!take_type(&borrowed->array, tensor->lanes == 1 ? tensor->code : DL_OTHER, bytes))
        return false;
    // CuPy divides a negative stride as if it had no sign. Going back to bytes restores that.
    for (int axis = 0; tensor->strides && axis < tensor->axes && axis < MOST_AXES; axis++)
        borrowed->strides[axis] = (int64_t)((uint64_t)tensor->strides[axis] * (uint64_t)bytes) / bytes;
    return true;
}

static int code_of(const char *format) {
    format += strspn(format, PY_LITTLE_ENDIAN ? "@=<" : "@=>");
    if (strcmp(format, "Zf") == 0 || strcmp(format, "Zd") == 0)
        return DL_COMPLEX;
    if (strlen(format) != 1)
        return DL_OTHER;
    return strchr("bhilq", *format)   ? DL_SIGNED
           : strchr("BHILQ", *format) ? DL_UNSIGNED
           : strchr("efd", *format)   ? DL_REAL
           : *format == '?'           ? DL_BOOL
                                      : DL_OTHER;
}

// The strides of what host_array gives are whole elements, along every axis that is longer than one.
static bool take_buffer(PyObject *object, bool writes, struct borrowed *borrowed) {
    Py_buffer *buffer = &borrowed->buffer;
    if (PyObject_GetBuffer(object, buffer, writes ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0)
        return false;
    borrowed->array.width = buffer->itemsize;
    if (strcmp(buffer->format + strspn(buffer->format, "0123456789"), "s") == 0)
        borrowed->array.type = QUINTET_TEXT;
    else if (!take_type(&borrowed->array, code_of(buffer->format), buffer->itemsize))
        return false;
    for (int axis = 0; axis < buffer->ndim && axis < MOST_AXES; axis++) {
        borrowed->shape[axis] = buffer->shape[axis];
        borrowed->strides[axis] = buffer->strides[axis] / buffer->itemsize;
    }
    borrowed->array.data = buffer->buf;
    borrowed->array.axes = buffer->ndim;
    borrowed->array.shape = borrowed->shape;
    borrowed->array.strides = borrowed->strides;
    return true;
}

bool borrow(PyObject *object, const char *name, bool writes, struct borrowed *borrowed) {
    borrowed->array = (quintet_array){name};
    borrowed->buffer.obj = borrowed->capsule = NULL;
    if (PyCapsule_CheckExact(object) ? take_capsule(object, borrowed) : take_buffer(object, writes, borrowed))
        return true;
    borrowed_release(borrowed);
    return false;
}

void borrowed_release(struct borrowed *borrowed) {
    PyBuffer_Release(&borrowed->buffer);
    Py_CLEAR(borrowed->capsule);
}
