// Lists of states. Threads share a long merge: they count the survivors of their spans, and then write them.
#include "cpu/kernels.h"

static int64_t merge_on_threads(const struct backend *backend, const struct state_merge *merge) {
    int64_t merged = 2 * merge->from.count;
    int parts = threads_for(backend, merged);
    if (parts <= 2) // which would not win back the counting
        return state_merge_span(merge, 0, merged, 0, backend->deadline);
    int64_t counts[parts];
    int64_t total = 0;
#pragma omp parallel num_threads(parts) reduction(+ : total)
    {
        struct span own = thread_span(merged, 1);
        int64_t at = 0;
        total = counts[omp_get_thread_num()] =
            state_merge_span(merge, own.first, own.first + own.count, merge->to.count, backend->deadline);
#pragma omp barrier
        for (int part = 0; part < omp_get_thread_num(); part++)
            at += counts[part];
        if (!deadline_has_passed(backend->deadline)) // so all the counts are true
            state_merge_span(merge, own.first, own.first + own.count, at, backend->deadline);
    }
    return total;
}

int64_t cpu_knapsack_merge(struct backend *backend, const struct state_merge *merge) {
    int64_t count = backend_failed(backend) ? 0 : merge_on_threads(backend, merge);
    backend_heed_stop(backend);
    return backend_failed(backend) ? 0 : count;
}

struct state_pair cpu_knapsack_pair(struct backend *backend, struct state_list few, struct state_list many,
                                    uint64_t room) {
    struct state_pair best = {0};
    for (int64_t i = 0; i < few.count && backend_goes_on(backend, 0, i); i += UNPOLLED_ELEMENTS) {
        struct state_list some = {few.states + i, few.histories + i,
                                  min_size(UNPOLLED_ELEMENTS, few.count - i)};
        struct state_pair pair = state_best_pair(some, many, room);
        best = pair.found && (!best.found || pair.value > best.value) ? pair : best;
    }
    return best;
}
