#include "jobs/knapsack/fields.h"

enum {
    SEARCH_BYTES_PER_ITEM = 96, // candidates, their copies and orders, and the dense queue
    BYTES_PER_PIECE = 40,
    ATTEMPT_BYTES = 256,
    DENSE_BYTES_PER_CELL = 32
};

// Of a profile or table: the items, a row for each thread, and the one result that a sweep copies.
static int64_t row_bytes(struct workload workload) {
    const struct job *job = workload.job;
    int64_t results =
        size_add(array_bytes(&job->outputs[KNAPSACK_PROFILE]), array_bytes(&job->outputs[KNAPSACK_TABLE]));
    struct knapsack_instance whole = knapsack_whole(job);
    int64_t instances = knapsack_is_sweep(job) ? 1 : workload.count;
    int64_t items = size_mul(instances, size_mul(whole.items, sizeof(struct knapsack_item)));
    int64_t rows = workload.on_gpu ? 2 * instances : min_size(instances, workload.threads);
    int64_t bytes = size_add(items, size_mul(rows, array_bytes(&job->outputs[KNAPSACK_PROFILE])));
    return results == 0 ? 0 : size_add(bytes, knapsack_is_sweep(job) ? results : 0);
}

// Rows that are longer than this allows for are the last resort, and count with the lists.
static int64_t dense_row_bytes(struct workload workload, int64_t group) {
    struct knapsack_instance whole = knapsack_whole(workload.job);
    int64_t cells = size_mul(whole.capacity, DENSE_BYTES_PER_CELL);
    int64_t each = size_add(size_mul(knapsack_words(&whole), sizeof(uint32_t)), cells / 2);
    int64_t queued =
        min_size(size_mul(each, knapsack_is_sweep(workload.job) ? 1 : group), KNAPSACK_DENSE_BYTES);
    return cells <= KNAPSACK_DENSE_BYTES ? queued + cells : 0;
}

struct memory_use knapsack_memory(struct workload workload) {
    const struct job *job = workload.job;
    struct memory_use use = {.backend = row_bytes(workload),
                             .host = size_mul(workload.count, sizeof(struct state))};
    if (job->outputs[KNAPSACK_PROFILE].present && !job->outputs[KNAPSACK_TAKEN].present)
        return use; // the optima are read off the profiles
    int64_t items = knapsack_typical_pieces(job);
    int64_t group = knapsack_group_size(job, workload.count);
    int64_t each = SEARCH_BYTES_PER_ITEM + (knapsack_is_plain(job) ? 0 : BYTES_PER_PIECE);
    int64_t lists = group + (group > 1 ? workload.threads : 1);
    use.host = size_add(use.host, size_mul(lists, size_add(size_mul(items, each), ATTEMPT_BYTES)));
    use.backend = size_add(use.backend, dense_row_bytes(workload, group));
    use.is_open_ended = true;
    return use;
}
