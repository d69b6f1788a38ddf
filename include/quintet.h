// libquintet: linear solves, eliminations over GF(p), scans, polynomial products and knapsacks, on arrays in
// the memory of the host or of a GPU.
//
//     double a[2][2] = {{2, 1}, {1, 3}}, b[2] = {3, 4};
//     quintet_array inputs[] = {{"a", a, QUINTET_FLOAT64, 2, (int64_t[]){2, 2}},
//                               {"b", b, QUINTET_FLOAT64, 1, (int64_t[]){2}},
//                               {0}};
//     quintet_context *context;
//     quintet_job *job = NULL;
//     if (quintet_open(NULL, &context) || quintet_prepare(context, "solve", inputs, NULL, &job) ||
//         quintet_run(job))
//         fprintf(stderr, "%s\n", quintet_message());
//     else if (quintet_statuses(job)[0] == QUINTET_OK)
//         use((const double *)quintet_output(job, "x")->data);
//     quintet_free(job);
//     quintet_close(context);
//
// A job is what one group of a problem file holds: the same kinds, names, types, shapes, batch axes, options
// and statuses, which docs/file-format.md defines. In short, with optional ones in brackets:
//
//     kind      inputs                     options                 outputs
//     solve     a, or terms and            rhs, precision          x, backward_error, inverse, det_sign,
//               coefficients; [b]                                  log_abs_det, rcond
//     rref      a and modulus, or a_bits;  rhs, max_nullity, cols, rank, pivot_cols, pivot_rows, det, rref,
//               [b]                        ring                    x, [inverse], [nullspace]; of a_bits, the
//                                                                  matrices are rref_bits and so on
//     scan      x, [segments]              axis, op, exclusive,    y
//                                          reverse, overflow,
//                                          skipna
//     polymul   a, b, modulus              wrap, ring              c
//     knapsack  weights, values, capacity; time_limit, gap         value, weight, taken, upper_bound,
//               [counts]                                           [profile], [table]
//
// Every kind also has the options `outputs`, which lists those that are wanted, and `order`. Under
// ring = integers there is no modulus, and x_den and the like hold the outputs' denominators.
//
// The library never prints, exits or handles a signal, and it loads CUDA only when a GPU is asked for. One
// thread at a time may use a context and its jobs; different contexts are independent. While the library
// multiplies matrices on CPUs, an OpenBLAS with its own thread pool is held to one thread in the whole
// process. Big integers are GMP's, which ends the process if the system refuses it memory.
#ifndef QUINTET_H
#define QUINTET_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define QUINTET_API __attribute__((visibility("default")))

// Such as "0.1.0".
QUINTET_API const char *quintet_version(void);

// ---- Errors ----

typedef enum quintet_code {
    QUINTET_SUCCESS = 0,
    QUINTET_UNANSWERED = 1,   // some problem's status is not an answer; the others' answers stand
    QUINTET_BAD_ARGUMENT = 2, // nothing was done
    QUINTET_NO_DEVICE = 3,
    QUINTET_NO_MEMORY = 4,
    QUINTET_CANCELLED = 5
} quintet_code;

// The place and the cause of this thread's latest code other than success.
QUINTET_API const char *quintet_message(void);

// ---- Contexts ----

typedef enum quintet_device { QUINTET_CPU = 0, QUINTET_GPU = 1 } quintet_device;

// Zeros are the defaults.
typedef struct quintet_settings {
    quintet_device device; // nothing ever falls back from a GPU to CPUs
    int ordinal;           // CUDA's number for the GPU
    int threads;           // on the host; by default as many as OpenMP would use
    int64_t memory_limit;  // bytes of working memory, on the host and the GPU each; by default nearly all
} quintet_settings;

// A device, with its threads and the working memory that it keeps from one job to the next.
typedef struct quintet_context quintet_context;

// Those that this process can use. If there are none, quintet_message says why.
QUINTET_API int quintet_gpu_count(void);

// `settings` may be NULL. On failure `*context` is NULL.
QUINTET_API quintet_code quintet_open(const quintet_settings *settings, quintet_context **context);

// After freeing its jobs. It takes NULL too.
QUINTET_API void quintet_close(quintet_context *context);

// The cudaStream_t on which the caller works on its arrays; at first CUDA's default stream. The library waits
// for what is queued there before it touches an array, and its own work is complete when a call returns.
QUINTET_API void quintet_set_stream(quintet_context *context, void *stream);

// ---- Arrays ----

typedef enum quintet_type {
    QUINTET_BOOL = 1, // one byte, 0 or 1
    QUINTET_INT8,
    QUINTET_INT16,
    QUINTET_INT32,
    QUINTET_INT64,
    QUINTET_UINT8,
    QUINTET_UINT16,
    QUINTET_UINT32,
    QUINTET_UINT64,
    QUINTET_FLOAT16,
    QUINTET_FLOAT32,
    QUINTET_FLOAT64,
    QUINTET_COMPLEX64, // a real and then an imaginary part, as in C's float complex; aligned as those are
    QUINTET_COMPLEX128,
    // Integers of any size, on the host: `width` bytes each, with nulls after a shorter text. An input's are
    // signed, in decimal or after "0x". An output's are such as "-0x1f", always end with a null, and are
    // empty if blank.
    QUINTET_TEXT
} quintet_type;

// An input may have any type whose numbers the kind can take without rounding, and any strides. It is used
// where it lies if it is dense, of the type that the kind computes in and, on a GPU, aligned to 16 bytes.
typedef struct quintet_array {
    const char *name;
    void *data; // its first element, aligned to its type; inputs are never written
    quintet_type type;
    int axes; // at most 32, and 0 for a single number
    const int64_t *shape;
    const int64_t *strides; // in elements, and of any sign; NULL for a dense array in C order
    quintet_device device;  // QUINTET_GPU is the context's GPU
    int64_t width;          // only for QUINTET_TEXT
} quintet_array;

// ---- Jobs ----

// As text: {"op", "max"}, {"axis", "-1"}, {"reverse", "true"}, {"outputs", "rank, nullspace"}.
typedef struct quintet_option {
    const char *name, *value;
} quintet_option;

// A kind's inputs, own options and outputs, from index 0 on; NULL past the last, and for an unknown kind.
QUINTET_API const char *quintet_input_name(const char *kind, int index);
QUINTET_API const char *quintet_option_name(const char *kind, int index);
QUINTET_API const char *quintet_output_name(const char *kind, int index);

// One problem, or a batch of them with the same shapes.
typedef struct quintet_job quintet_job;

// Checks the names, shapes and options, and works out the outputs' shapes and types. Each list ends with an
// entry whose name is NULL, and `options` may be NULL. The lists may go away afterwards, and so may the data
// of `modulus` and `capacity`, which is copied. Other data is read by quintet_run. Text, and all inputs under
// ring = integers, are read now too, since their sizes decide the types. On failure `*job` is NULL.
QUINTET_API quintet_code quintet_prepare(quintet_context *context, const char *kind,
                                         const quintet_array *inputs, const quintet_option *options,
                                         quintet_job **job);

// With the outputs that it allocated. It takes NULL too.
QUINTET_API void quintet_free(quintet_job *job);

// The number of problems; and the leading axes that count them in each output, of which one problem has none.
QUINTET_API int64_t quintet_count(const quintet_job *job);
QUINTET_API int quintet_batch_shape(const quintet_job *job, const int64_t **shape);

// For choosing a device. The times may be off by a factor of several.
typedef struct quintet_forecast {
    double cpu_seconds;  // with the context's threads
    double gpu_seconds;  // on a data-centre GPU that is open already, with the copies of arrays on the host
    int may_take_longer; // it is a search, whose time cannot be foreseen
    int fits;            // one problem fits the context's memory
} quintet_forecast;

QUINTET_API quintet_forecast quintet_estimate(const quintet_job *job);

// The outputs that the job has, ended by a NULL name; and one of them, or NULL. Their data is NULL until
// quintet_set_output supplies it or quintet_run allocates it: on the GPU if an input is there, but for text.
QUINTET_API const quintet_array *quintet_outputs(const quintet_job *job);
QUINTET_API const quintet_array *quintet_output(const quintet_job *job, const char *name);

// Supplies an output's memory, on either device and with any strides. It must have that output's name, type
// and shape, and overlap no other array of the job. With NULL data it only chooses the device.
QUINTET_API quintet_code quintet_set_output(quintet_job *job, const quintet_array *output);

// Solves the problems, in parts if they do not fit the memory together. A job can be run again on new values
// in the same arrays, if they are no larger than those types hold.
QUINTET_API quintet_code quintet_run(quintet_job *job);

// Has quintet_run report the share that is done, from 0 to 1, on its own thread: after each part of a batch,
// which then take up to about a second, and during a large elimination. NULL ends that.
QUINTET_API void quintet_set_progress(quintet_job *job, void (*report)(void *user, double share), void *user);

// From any thread or signal handler. Within about 0.1 s this job's run, and any later one, returns
// QUINTET_CANCELLED. Problems that have an answer keep it, and the others' outputs may hold anything.
QUINTET_API void quintet_cancel(quintet_job *job);

// ---- Statuses ----

typedef enum quintet_status {
    // Answers. An output that does not exist, such as a singular system's x, is blank.
    QUINTET_OK = 0,
    QUINTET_SINGULAR = 1,
    QUINTET_ILL_CONDITIONED = 2,
    QUINTET_INCONSISTENT = 3,
    QUINTET_FEASIBLE = 7, // the best found within the options time_limit and gap, but not proved optimal
    // No answer, and all outputs are blank: every bit is set, which in a float is a NaN.
    QUINTET_INVALID = 4,
    QUINTET_TOO_LARGE = 5,
    QUINTET_FAILED = 6, // if the GPU is lost, its outputs cannot be blanked
    // Not yet run, or cancelled.
    QUINTET_PENDING = 255
} quintet_status;

// One quintet_status for each problem, on the host.
QUINTET_API const uint8_t *quintet_statuses(const quintet_job *job);

// Such as "ill_conditioned".
QUINTET_API const char *quintet_status_name(int status);

// Why a problem has no answer, such as "a[7,2,2]: NaN is not a finite number"; or "". A run keeps its first
// 32 causes. The text lasts until the next call on the job.
QUINTET_API const char *quintet_cause(quintet_job *job, int64_t problem);

#ifdef __cplusplus
}
#endif

#endif
