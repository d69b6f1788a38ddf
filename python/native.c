// quintet._native: libquintet's calls, as _native.pyi declares them.
#include "python/exchange.h"

#include <omp.h>
#include <stdatomic.h>

enum { MOST_FIELDS = 16 }; // of each sort, and more than any kind has

static const char CONTEXT[] = "quintet.context";

struct job {
    PyObject head;
    quintet_job *job;
    PyObject *context;
    _Atomic double share_done;
    int input_count;
    struct borrowed inputs[MOST_FIELDS];
};

static PyObject *job_type;

static PyObject *raise_for(quintet_code code) {
    PyObject *type = code == QUINTET_BAD_ARGUMENT ? PyExc_ValueError
                     : code == QUINTET_NO_MEMORY  ? PyExc_MemoryError
                                                  : PyExc_RuntimeError;
    return PyErr_Format(type, "%s", quintet_message());
}

static const char *text_of(PyObject *string) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(string, &length);
    if (!text || strlen(text) == (size_t)length)
        return text;
    PyErr_Format(PyExc_ValueError, "%R has a null character", string);
    return NULL;
}

static PyObject *tuple_of(int axes, const int64_t *shape) {
    PyObject *tuple = PyTuple_New(axes);
    for (int axis = 0; tuple && axis < axes; axis++) {
        PyObject *length = PyLong_FromLongLong(shape[axis]);
        if (length)
            PyTuple_SET_ITEM(tuple, axis, length);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

// Takes over the item, which may be NULL. A failure clears the list.
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) != 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static void job_free(PyObject *object) {
    struct job *self = (struct job *)object;
    quintet_free(self->job);
    for (int i = 0; i < self->input_count; i++)
        borrowed_release(&self->inputs[i]);
    Py_XDECREF(self->context);
    PyObject_Free(self);
    Py_DECREF(job_type);
}

static PyObject *job_outputs(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *list = PyList_New(0);
    for (const quintet_array *output = quintet_outputs(((struct job *)self)->job); list && output->name;
         output++)
        append(&list,
               Py_BuildValue("sNN", output->name, tuple_of(output->axes, output->shape), type_name(output)));
    return list;
}

static PyObject *job_estimate(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    quintet_forecast forecast = quintet_estimate(((struct job *)self)->job);
    return Py_BuildValue("ddNN", forecast.cpu_seconds, forecast.gpu_seconds,
                         PyBool_FromLong(forecast.may_take_longer), PyBool_FromLong(forecast.fits));
}

static void note_progress(void *self, double share) {
    ((struct job *)self)->share_done = share;
}

static PyObject *run_and_report(struct job *self) {
    PyThreadState *state = PyEval_SaveThread();
    quintet_code code = quintet_run(self->job);
    PyEval_RestoreThread(state);
    if (code != QUINTET_SUCCESS && code != QUINTET_UNANSWERED)
        return raise_for(code);
    const int64_t *shape;
    int axes = quintet_batch_shape(self->job, &shape);
    const char *statuses = (const char *)quintet_statuses(self->job);
    int64_t count = quintet_count(self->job);
    if (count == 0 || (statuses[0] == QUINTET_OK && memcmp(statuses, statuses + 1, (size_t)count - 1) == 0))
        return Py_BuildValue("ON", Py_None, tuple_of(axes, shape));
    return Py_BuildValue("NN", PyByteArray_FromStringAndSize(statuses, count), tuple_of(axes, shape));
}

static PyObject *job_run(PyObject *object, PyObject *arguments) {
    struct job *self = (struct job *)object;
    PyObject *arrays;
    int tracks_progress;
    if (!PyArg_ParseTuple(arguments, "O!p", &PyList_Type, &arrays, &tracks_progress))
        return NULL;
    quintet_set_progress(self->job, tracks_progress ? note_progress : NULL, self);
    const quintet_array *listed = quintet_outputs(self->job);
    struct borrowed outputs[MOST_FIELDS];
    int count = 0;
    quintet_code code = QUINTET_SUCCESS;
    for (PyObject *array; code == QUINTET_SUCCESS && listed[count].name &&
                          (array = PyList_GetItem(arrays, count)) &&
                          borrow(array, listed[count].name, true, &outputs[count]);)
        code = quintet_set_output(self->job, &outputs[count++].array);
    PyObject *result = code != QUINTET_SUCCESS ? raise_for(code)
                       : PyErr_Occurred()      ? NULL
                                               : run_and_report(self);
    while (count > 0)
        borrowed_release(&outputs[--count]);
    return result;
}

static PyObject *job_cancel(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    quintet_cancel(((struct job *)self)->job);
    Py_RETURN_NONE;
}

static PyObject *job_progress(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyFloat_FromDouble(((struct job *)self)->share_done);
}

static PyObject *job_cause(PyObject *self, PyObject *problem) {
    long long index = PyLong_AsLongLong(problem);
    return PyErr_Occurred() ? NULL
                            : PyUnicode_FromFormat("%s", quintet_cause(((struct job *)self)->job, index));
}

static bool take_fields(struct job *self, PyObject *inputs, PyObject *options, quintet_array *arrays,
                        quintet_option *texts) {
    PyObject *key;
    PyObject *value;
    if (PyDict_Size(inputs) > MOST_FIELDS || PyDict_Size(options) > MOST_FIELDS)
        return PyErr_Format(PyExc_TypeError, "no kind has so many options");
    for (Py_ssize_t place = 0; PyDict_Next(inputs, &place, &key, &value);) {
        const char *name = text_of(key);
        if (!name || !borrow(value, name, false, &self->inputs[self->input_count]))
            return false;
        *arrays++ = self->inputs[self->input_count++].array;
    }
    for (Py_ssize_t place = 0; PyDict_Next(options, &place, &key, &value); texts++) {
        texts->name = text_of(key);
        texts->value = texts->name ? text_of(value) : NULL;
        if (!texts->value)
            return false;
    }
    *arrays = (quintet_array){0};
    *texts = (quintet_option){0};
    return true;
}

static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    PyObject *inputs;
    PyObject *options;
    const char *kind;
    unsigned long long stream;
    if (!PyArg_ParseTuple(arguments, "OsO!O!K", &capsule, &kind, &PyDict_Type, &inputs, &PyDict_Type,
                          &options, &stream))
        return NULL;
    quintet_context *context = PyCapsule_GetPointer(capsule, CONTEXT);
    struct job *self = context ? PyObject_New(struct job, (PyTypeObject *)job_type) : NULL;
    if (!self)
        return NULL;
    Py_INCREF(capsule);
    self->context = capsule;
    self->job = NULL;
    self->input_count = 0;
    self->share_done = 0;
    quintet_array arrays[MOST_FIELDS + 1];
    quintet_option texts[MOST_FIELDS + 1];
    if (take_fields(self, inputs, options, arrays, texts)) {
        PyThreadState *state = PyEval_SaveThread();
        quintet_set_stream(context, (void *)(uintptr_t)stream); // NOLINT(performance-no-int-to-ptr)
        quintet_code code = quintet_prepare(context, kind, arrays, texts, &self->job);
        PyEval_RestoreThread(state);
        if (code == QUINTET_SUCCESS)
            return (PyObject *)self;
        raise_for(code);
    }
    Py_DECREF(self);
    return NULL;
}

static void close_context(PyObject *capsule) {
    quintet_close(PyCapsule_GetPointer(capsule, CONTEXT));
}

static PyObject *open_context(PyObject *Py_UNUSED(module), PyObject *arguments) {
    quintet_settings settings;
    long long memory_limit;
    if (!PyArg_ParseTuple(arguments, "iiL", &settings.ordinal, &settings.threads, &memory_limit))
        return NULL;
    settings.device = settings.ordinal < 0 ? QUINTET_CPU : QUINTET_GPU;
    settings.memory_limit = memory_limit;
    quintet_context *context;
    PyThreadState *state = PyEval_SaveThread();
    quintet_code code = quintet_open(&settings, &context);
    PyEval_RestoreThread(state);
    if (code != QUINTET_SUCCESS)
        return raise_for(code);
    PyObject *capsule = PyCapsule_New(context, CONTEXT, close_context);
    if (!capsule)
        quintet_close(context);
    return capsule;
}

static PyObject *gpu_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyThreadState *state = PyEval_SaveThread();
    int count = quintet_gpu_count();
    PyEval_RestoreThread(state);
    return PyLong_FromLong(count);
}

static PyObject *list_names(PyObject *string, const char *name_of(const char *kind, int index)) {
    const char *kind = text_of(string);
    PyObject *list = kind ? PyList_New(0) : NULL;
    for (int i = 0; list && name_of(kind, i); i++)
        append(&list, PyUnicode_FromString(name_of(kind, i)));
    return list;
}

static PyObject *input_names(PyObject *Py_UNUSED(module), PyObject *kind) {
    return list_names(kind, quintet_input_name);
}

static PyObject *option_names(PyObject *Py_UNUSED(module), PyObject *kind) {
    return list_names(kind, quintet_option_name);
}

static PyObject *output_names(PyObject *Py_UNUSED(module), PyObject *kind) {
    return list_names(kind, quintet_output_name);
}

static PyObject *end_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    omp_pause_resource_all(omp_pause_soft);
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier)
    static PyMethodDef job_methods[] = {{"outputs", job_outputs, METH_NOARGS},
                                        {"estimate", job_estimate, METH_NOARGS},
                                        {"run", job_run, METH_VARARGS},
                                        {"cancel", job_cancel, METH_NOARGS},
                                        {"progress", job_progress, METH_NOARGS},
                                        {"cause", job_cause, METH_O},
                                        {0}};
    static PyType_Slot job_slots[] = {{Py_tp_dealloc, job_free}, {Py_tp_methods, job_methods}, {0}};
    static PyType_Spec job_spec = {"quintet._native.Job", sizeof(struct job), 0, Py_TPFLAGS_DEFAULT,
                                   job_slots};
    static PyMethodDef functions[] = {
        {"open", open_context, METH_VARARGS},      {"prepare", prepare, METH_VARARGS},
        {"gpu_count", gpu_count, METH_NOARGS},     {"input_names", input_names, METH_O},
        {"option_names", option_names, METH_O},    {"output_names", output_names, METH_O},
        {"end_threads", end_threads, METH_NOARGS}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "quintet._native", NULL, -1, functions};
    job_type = PyType_FromSpec(&job_spec);
    PyObject *module = job_type ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddStringConstant(module, "version", quintet_version()) != 0 ||
                   PyModule_AddType(module, (PyTypeObject *)job_type) != 0))
        Py_CLEAR(module);
    if (module)
        ((PyTypeObject *)job_type)->tp_new = NULL; // only `prepare` makes one
    return module;
}
