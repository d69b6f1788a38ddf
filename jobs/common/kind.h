// What a kind of problem supplies. Nothing outside jobs/ knows a kind by name.
#pragma once

#include "core/job.h"
#include "core/statuses.h"
#include "linalg/process_group.h"

// Part of a problem whose tensors stream through: runs of elements, equally far apart in the
// file and back to back in memory. With its carry, it can go to any rank.
struct piece {
    int64_t index;
    int64_t first, runs, run_length, run_step;
    struct range along;   // its part of an input that is no tensor
    int64_t carry_bytes;  // of what it needs to know of the pieces before it
    int64_t carry_offset; // where rank 0 keeps that, within MOST_CARRY_BYTES
};

#define MOST_CARRY_BYTES (96 * MIB)

// The piece, with the runs that it has of that array.
static inline struct piece piece_of_array(struct piece piece, const struct job_array *array) {
    return array->tensor ? piece : (struct piece){piece.index, piece.along.first, 1, piece.along.count};
}

static inline int64_t piece_elements_of(struct piece piece, const struct job_array *array) {
    piece = piece_of_array(piece, array);
    return piece.runs * piece.run_length;
}

// Back-end memory in which a kind keeps work that all chunks of a job share.
struct job_cache {
    void *memory;
    unsigned filled; // the kind's own flags; 0 at first, and again after a fault
};

// Hears the share of some work that is done.
struct progress_hook {
    void (*report)(void *user, double share); // or NULL
    void *user;
};

// A problem that resists for long may be left pending, to be tried afresh later. As that wastes the try, a
// rank is generous until it meets a really hard one.
struct patience {
    double seconds;        // or 0, if none may be left
    _Atomic double *grace; // more seconds; a problem that they do not suffice for sets them to 0
};

// Consecutive problems of one job, as dense arrays. A problem that is already rejected still has inputs
// that are safe to compute on, and the caller blanks its outputs afterwards.
struct batch {
    const struct job *job;
    int64_t count;
    const void *inputs[MAX_INPUTS];
    void *outputs[MAX_OUTPUTS]; // NULL where not wanted
    // Inputs that are in back-end memory already, or NULL. `inputs` need not hold those too.
    const void *resident_inputs[MAX_INPUTS];
    bool resident_outputs[MAX_OUTPUTS]; // those that are in back-end memory, and stay there
    struct statuses *statuses;
    const struct piece *piece;     // NULL for whole problems
    const void *carry;             // the piece's
    struct progress_hook progress; // only for a job of one problem
    struct job_cache *job_cache;   // NULL if the rank has no room for one
    struct patience patience;
};

// What one elimination takes, for choosing between row blocks and whole problems.
struct cost_model {
    double flops;  // of float64 matrix products, or as many as take as long
    double pivots; // chosen one after another
    // The rest counts only in row blocks.
    double panels;
    double repeated_flops;  // that every rank spends on reducing the same pivot rows
    double pivot_row_bytes; // that every rank needs, over both passes
    double nominee_bytes;   // that each rank sends to the root
};

// Problems that a rank works on at once.
struct workload {
    const struct job *job;
    int64_t count;
    int ranks; // that each problem spans
    int threads;
    bool on_gpu;
};

// An upper estimate of what they take of the rank's memory, besides their inputs and outputs.
struct memory_use {
    int64_t backend;    // SIZE_OVERFLOW if a problem is too_large with any memory
    int64_t host;       // on CPUs the two add up
    bool is_open_ended; // a search: it makes do with less, and takes more as far as the rank has it
};

// Consecutive elements of one problem's share of an input.
struct stretch {
    int input;
    const void *values;
    struct range elements;
};

// The first inputs of a kind whose problems can span ranks. The matrix has its shape even where it is absent.
enum { INPUT_MATRIX, INPUT_SIDES };

enum { VARIANT_NONE, VARIANT_BIG_ENTRIES, VARIANT_INTEGERS, VARIANTS };

struct kind {
    struct schema schema;

    // Works out record->job from the sources and options, and reports what is wrong with them.
    bool (*validate)(struct job_record *record);

    // Arithmetic operations per problem, roughly.
    double (*cost)(const struct job *job);

    // Optional: whether a problem may take far longer than that. Chunks are then sized by trial, and come
    // with a patience.
    bool (*is_unpredictable)(const struct job *job);

    // A fault left in the back end stands for every problem that is not yet rejected.
    void (*run_batch)(struct backend *backend, const struct batch *batch);

    // Optional, unless problems can span ranks. A run plans by it, and `check` reports it.
    struct memory_use (*memory)(struct workload workload);

    // Optional, for `check`: rejects the problem for a number that run_batch would reject it for. Matrices do
    // not come here.
    void (*screen)(const struct job *job, struct stretch stretch, struct statuses *statuses, int64_t problem);

    // The size of a job's cache; optional.
    int64_t (*job_cache_bytes)(const struct job *job, bool on_gpu);

    // Only for kinds whose problems can span ranks. run_collective solves one problem, or several that are
    // folded; only the root's statuses count.
    void (*run_collective)(const struct process_group *group, const struct job *job,
                           struct statuses *statuses);
    struct cost_model (*cost_model)(const struct job *job, bool on_gpu);
    unsigned outputs_of_sides; // a bit for each that depends on INPUT_SIDES; see fold.h

    // Only for kinds that stream, and whose jobs hold one problem. With one piece, it goes whole.
    int64_t (*piece_count)(const struct job *job);
    struct piece (*piece)(const struct job *job, int64_t index);
    // Rank 0 calls this on each piece in turn. It turns the piece's carry into that of the piece which
    // continues it.
    void (*advance_carry)(const struct job *job, const struct piece *piece, const void *const *inputs,
                          void *carry);

    // Other ways to solve, of which validation may choose one by its number. Of those, only what follows
    // `validate` counts.
    const struct kind *variants[VARIANTS];

    bool works_on_host_inputs; // so those on a GPU are brought to the host

    // Optional: whether run_batch can write that output straight to a GPU's memory.
    bool (*writes_on_backend)(const struct job *job, int output);

    // Optional: whether a NaN or Inf in that input is safe to compute on, and never leaves a problem `ok`.
    bool (*exposes_non_finite)(const struct job *job, int input);
};

// The registry, ended by NULL. job->kind is an index into it.
extern const struct kind *const kinds[];

static inline const struct kind *kind_of(const struct job *job) {
    return job->variant ? kinds[job->kind]->variants[job->variant] : kinds[job->kind];
}

static inline bool job_validate(struct job_record *record) {
    return kinds[record->job.kind]->validate(record) && job_divide_grid(record);
}

static inline const struct schema *schema_of(const struct job *job) {
    return &kinds[job->kind]->schema;
}

static inline bool input_is_wanted_on_host(const struct job *job, int input) {
    return kind_of(job)->works_on_host_inputs || schema_of(job)->inputs[input].parameter;
}

static inline struct memory_use memory_use_of(struct workload workload) {
    const struct kind *kind = kind_of(workload.job);
    return kind->memory ? kind->memory(workload) : (struct memory_use){0};
}

// The back-end memory of each rank for one problem that can span ranks, or 0 if it cannot.
static inline int64_t spanning_bytes(const struct job *job, int ranks) {
    return kind_of(job)->run_collective ? memory_use_of((struct workload){job, 1, ranks, 1}).backend : 0;
}
