// The fields of the kind `knapsack`, and the parts of it that work on a whole batch.
#pragma once

#include "jobs/common/batch.h"

enum { KNAPSACK_WEIGHTS, KNAPSACK_VALUES, KNAPSACK_CAPACITY };
enum { KNAPSACK_VALUE, KNAPSACK_WEIGHT, KNAPSACK_TAKEN, KNAPSACK_PROFILE, KNAPSACK_TABLE };
enum { LARGEST_CAPACITY };

// A sweep's cache holds its profile, if that is wanted, and then its decision bits, if they are few
// enough.
enum { KEPT_PROFILE = 1, KEPT_BITS = 2 };

static inline bool knapsack_is_sweep(const struct job *job) {
    return job->count > 1 && !job->inputs[KNAPSACK_WEIGHTS].batched && !job->inputs[KNAPSACK_VALUES].batched;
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

// Writes value, weight and taken.
void knapsack_write_optima(struct backend *backend, const struct batch *batch);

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
