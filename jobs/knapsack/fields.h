// The fields of the kind `knapsack`, and the parts of it that work on a whole batch.
#pragma once

#include "jobs/common/batch.h"

enum { KNAPSACK_WEIGHTS, KNAPSACK_VALUES, KNAPSACK_CAPACITY, KNAPSACK_COUNTS };
enum { KNAPSACK_TIME_LIMIT, KNAPSACK_GAP };
enum {
    KNAPSACK_VALUE,
    KNAPSACK_WEIGHT,
    KNAPSACK_TAKEN,
    KNAPSACK_PROFILE,
    KNAPSACK_TABLE,
    KNAPSACK_UPPER_BOUND
};
enum { LARGEST_CAPACITY };

// A sweep's cache holds its profile, if that is wanted, and then its decision bits, if they are few
// enough.
enum { KEPT_PROFILE = 1, KEPT_BITS = 2 };

// How near to the optimum real values come, relatively.
#define KNAPSACK_REAL_TOLERANCE 0x1p-40

static inline bool knapsack_is_real(const struct job *job) {
    return job->inputs[KNAPSACK_VALUES].type == DTYPE_F64;
}

// With whole values, one of each item, and no limit on the search.
static inline bool knapsack_is_plain(const struct job *job) {
    return !knapsack_is_real(job) && !job->inputs[KNAPSACK_COUNTS].present &&
           !job->outputs[KNAPSACK_UPPER_BOUND].present;
}

static inline bool knapsack_is_sweep(const struct job *job) {
    return knapsack_is_plain(job) && job->count > 1 && !job->inputs[KNAPSACK_WEIGHTS].batched &&
           !job->inputs[KNAPSACK_VALUES].batched;
}

// All the job's items, at its largest capacity.
static inline struct knapsack_instance knapsack_whole(const struct job *job) {
    return (struct knapsack_instance){.items = job->inputs[KNAPSACK_WEIGHTS].rows,
                                      .capacity = job->derived[LARGEST_CAPACITY]};
}

static inline int64_t knapsack_kept_bit_bytes(const struct job *job) {
    struct knapsack_instance whole = knapsack_whole(job);
    int64_t bytes = size_mul(knapsack_words(&whole), sizeof(uint32_t));
    return bytes <= KNAPSACK_DENSE_BYTES ? bytes : 0;
}

// These write value, weight and taken: for a plain job, and with upper_bound for any other.
void knapsack_write_optima(struct backend *backend, const struct batch *batch);
void knapsack_write_general(struct backend *backend, const struct batch *batch);

// Of 0/1 items for each problem, roughly.
static inline int64_t knapsack_typical_pieces(const struct job *job) {
    return size_mul(job->inputs[KNAPSACK_WEIGHTS].rows,
                    job->inputs[KNAPSACK_COUNTS].present ? KNAPSACK_TYPICAL_PIECES : 1);
}

// The problems that are solved at a time. Shared items take no room in the chunk, but each problem may need a
// copy.
static inline int64_t knapsack_group_size(const struct job *job, int64_t count) {
    return clamp_size(CHUNK_BYTES / (int64_t)sizeof(struct knapsack_item) /
                          size_add(knapsack_typical_pieces(job), 16),
                      1, count);
}

// Profiles or tables on their way. A GPU works on them while the host does something else.
struct knapsack_rows {
    int output;
    uint64_t *cells; // NULL if the output is not wanted
    int64_t count;   // 1 if all problems have the same
    bool may_overflow;
};

struct knapsack_rows knapsack_start_rows(struct backend *backend, const struct batch *batch, int output);

// Writes value and weight from the profiles, which saves the search if no item set is wanted.
void knapsack_read_off_optima(struct backend *backend, const struct batch *batch,
                              struct knapsack_rows profiles);

void knapsack_finish_rows(struct backend *backend, const struct batch *batch, struct knapsack_rows rows);

static inline void knapsack_reject_overflow(const struct batch *batch, int64_t problem, const char *where) {
    statuses_reject(batch->statuses, problem, STATUS_INVALID,
                    strbuf_format("the optimum%s is 2^63 or more; results must fit int64", where));
}

// The memory that knapsacks take, as far as it follows from their sizes.
struct memory_use knapsack_memory(struct workload workload);
