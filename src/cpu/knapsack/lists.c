// Lists of states. Threads share a long merge: they count the survivors of their spans, and then write them.
#include "cpu/kernels.h"

int64_t cpu_knapsack_merge(struct backend *backend, const struct state_merge *merge) {
    if (backend_failed(backend))
        return 0;
    int64_t merged = 2 * merge->from.count;
    int parts = threads_for(backend, merged);
    if (parts <= 2) // which would not win back the counting
        return state_merge_span(merge, 0, merged, 0);
    int64_t counts[parts];
    int64_t total = 0;
#pragma omp parallel num_threads(parts) reduction(+ : total)
    {
        struct span own = thread_span(merged, 1);
        int64_t at = 0;
        total = counts[omp_get_thread_num()] =
            state_merge_span(merge, own.first, own.first + own.count, merge->to.count);
#pragma omp barrier
        for (int part = 0; part < omp_get_thread_num(); part++)
            at += counts[part];
        state_merge_span(merge, own.first, own.first + own.count, at);
    }
    return total;
}

struct state_pair cpu_knapsack_pair(struct backend *backend, struct state_list few, struct state_list many,
                                    uint64_t room) {
    return backend_failed(backend) ? (struct state_pair){0} : state_best_pair(few, many, room);
}
