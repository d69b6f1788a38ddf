// A job as the ranks see it, and as the file holds it.
#pragma once

#include "core/grid.h"
#include "core/magnitudes.h"
#include "core/matrix.h"
#include "core/schema.h"
#include "core/statuses.h"
#include "util/hash.h"
#include "util/report.h"

// One problem's share of an input or output. In memory it is row-major, whatever the file's order.
struct job_array {
    bool present;
    bool batched; // one per problem; otherwise one for the whole job, or for each of its slices
    enum dtype type;
    int axes; // 0 to 3; a vector is one column, and 3 is a stack of `depth` matrices, whose rows all count
    int64_t rows, cols;
    bool tensor;        // a vector in memory that has, in the file, the shape of the job's first input
    uint8_t spare_bits; // of each row's last byte, if it holds packed bits; they must be 0
    int64_t depth;      // at least 1, in a stack
};

// Holds no pointers, because it travels between ranks.
struct job {
    int kind;
    int64_t count;     // problems
    bool batched;      // outputs have leading axes
    bool column_major; // the file holds matrices transposed
    struct job_array inputs[MAX_INPUTS];
    struct job_array outputs[MAX_OUTPUTS];
    int64_t options[MAX_OPTIONS];
    int64_t derived[3];  // what the kind worked out while validating
    int64_t piece_bytes; // the most that a piece may take, where memory is tight; or 0
    int variant;         // of the kind, or 0
};

enum direction { ALONG_ROWS, ACROSS_ROWS, DIRECTIONS };

struct encoding;

// An input as the file holds it.
struct source {
    bool present;
    bool attribute;
    enum dtype type; // the narrowest that holds every value exactly
    bool half_precision, bitfield;
    struct encoding *encoding; // or NULL, if the stored numbers are its values
    int axes;
    int64_t shape[MAX_AXES];
    int batch_axes;             // once its kind has read that shape
    axis_set varies;            // likewise
    uint64_t largest;           // of a parameter's valid values
    struct hash parameter_hash; // of all its values
    struct {
        bool is_known;
        int64_t slab;
        struct hash hash;
    } last_hashed;                // of a large input
    struct magnitudes magnitudes; // if it is metered
    void *values;                 // of a small input, as stored, which saves opening it twice more; or NULL
    bool is_chunked, is_unwritten;
    int64_t band_bytes[DIRECTIONS]; // of the chunks that a reader needs at once
    // From the plan: how it will be read, and how many bands one task draws on, if not just one.
    enum direction direction;
    int64_t bands;
};

struct job_seconds {
    double read, move, compute, write;
};

static inline void job_seconds_add(struct job_seconds *sum, struct job_seconds more) {
    *sum = (struct job_seconds){sum->read + more.read, sum->move + more.move, sum->compute + more.compute,
                                sum->write + more.write};
}

// All that rank 0 knows of a job.
struct job_record {
    const char *file;
    char *path;
    const struct schema *schema;
    struct job job;
    struct grid grid;
    int64_t slice; // problems; see job_divide_grid
    struct source sources[MAX_INPUTS];
    bool may_have_labels;
    bool option_given[MAX_OPTIONS];
    bool outputs_given;
    bool output_named[MAX_OUTPUTS];
    bool is_only_shown;   // see job_objection
    struct range files;   // where the problem file's watch lists the linked files that it draws on
    struct range held;    // the problems that the result file has room for: all, or a shard's
    bool left_out;        // of this run
    int64_t unfinished;   // of those held, at the start of this run; 0 if they are left out
    int64_t reused;       // those that have had earlier answers instead
    bool has_all_digests; // the result file has room for the digests of all its problems, whatever it holds
    struct job_seconds seconds;
    struct strbuf *refusal; // for a job without a file: takes its first error, and nothing is printed
};

static inline int64_t array_elements(const struct job_array *array) {
    return array->present ? size_mul(array->rows, array->cols) : 0;
}

static inline int64_t array_bytes(const struct job_array *array) {
    return size_mul(array_elements(array), dtype_size(array->type));
}

// The matrices of a stack are its layers. Any other array is one layer.
static inline int64_t array_layers(const struct job_array *array) {
    return array->axes == 3 ? array->depth : 1;
}

static inline int64_t array_layer_rows(const struct job_array *array) {
    return array->rows / array_layers(array);
}

// Of one problem's array, unless it is a tensor, as its writer sees it: column-major languages have a stack's
// axis last.
void array_shape(const struct job_array *array, bool column_major, int64_t shape[MAX_AXES]);

// Each layer by itself.
static inline bool is_transposed(const struct job *job, const struct job_array *array) {
    return job->column_major && array->axes >= 2;
}

static inline bool input_is_shared(const struct job *job, int input) {
    return job->count > 1 && !job->inputs[input].batched;
}

// After the kind's validation. An input that a grid repeats is normally handed to each of its problems as if
// that had its own. But where a long run of problems has the same large one, the job is cut into slices of
// that length, within which it is shared. Reports a grid that is past the limit.
bool job_divide_grid(struct job_record *record);

// Shortens the problems to those of one slice.
static inline struct range job_within_slice(const struct job_record *record, struct range problems) {
    return (struct range){problems.first,
                          min_size(problems.count, record->slice - problems.first % record->slice)};
}

static inline int64_t input_slab(const struct job_record *record, int input, int64_t problem) {
    return grid_slab(&record->grid, record->sources[input].varies, problem);
}

// Whether problems get copies of the same slabs.
static inline bool input_is_repeated(const struct job_record *record, int input) {
    return record->job.inputs[input].batched &&
           record->sources[input].varies != grid_long_axes(&record->grid);
}

// Of an output over the whole job, as the file holds it. Returns the number of axes.
int job_output_shape(const struct job_record *record, int output, int64_t shape[MAX_AXES]);

int64_t source_elements(const struct source *source);
int64_t source_bytes(const struct source *source); // as its type

// Reports an input whose sort of numbers its field does not take. Packed bits get their type here.
bool source_suit_field(struct job_record *record, int input, bool holds_uint8);

// Gives an input of text the type for numbers of so many bits, unless they are past the limit.
bool source_take_width(const struct job_record *record, const char *name, int64_t bits,
                       struct source *source);

// Whoever reads a job finds these inputs' magnitudes, as that type, before its kind validates it.
bool input_is_metered(const struct job_record *record, int input);
enum dtype metered_type(const struct source *source, const struct input_field *field);
bool source_start_meter(const struct source *source, const struct input_field *field, struct meter *meter);

// Rejects each problem in which a spare bit is set. `last_bytes` has one column: that of the rows from
// `first_row` on, through one problem after another if the input is batched.
void reject_spare_bits(const struct job *job, int input, struct matrix last_bytes, int64_t first_row,
                       struct statuses *statuses);

// Of one problem.
int64_t job_input_bytes(const struct job *job);
int64_t job_output_bytes(const struct job *job);

// Reports "FILE:/JOB/NAME: text", or "FILE:/JOB: text" without a name. job_error returns false.
bool job_error(const struct job_record *record, const char *name, const char *format, ...) PRINTF_LIKE(3);
void job_warning(const struct job_record *record, const char *name, const char *format, ...) PRINTF_LIKE(3);

// For a fault that forbids solving the job, but not describing it. It is job_error, unless the job is only
// shown: then it warns, and returns true.
bool job_objection(const struct job_record *record, const char *name, const char *format, ...) PRINTF_LIKE(3);

// The element at fault, as "a[7,2,2]" with the indices that HDF5 shows; or "" if the cause names no input.
struct strbuf error_place(const struct job_record *record, const struct problem_error *error);

// Marks for the inputs and options of a job that could not be read. Each has had its message. Validation goes
// on to find the job's other faults, and passes over the rules that depend on these.

enum { UNKNOWN = -1 };

static inline struct source unknown_source(void) {
    return (struct source){.present = true, .axes = UNKNOWN};
}

static inline bool source_is_unknown(const struct source *source) {
    return source->axes == UNKNOWN;
}

static inline void option_mark_unknown(struct job_record *record, int option) {
    record->option_given[option] = false;
    record->job.options[option] = UNKNOWN;
}

// Only until the kind fills in its default.
static inline bool option_is_unknown(const struct job_record *record, int option) {
    return !record->option_given[option] && record->job.options[option] == UNKNOWN;
}
