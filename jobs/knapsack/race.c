// Nothing cheap tells which strategy suits an instance, and the wrong one can be slower by any factor. So
// they take turns, and share what they find.
#include "base/cutoffs.h"
#include "jobs/knapsack/search.h"

int64_t search_race_bytes(const struct backend *backend) {
    return (int64_t)((double)backend_free_bytes(backend) *
                     (backend->is_gpu ? GPU_LIST_SHARE : CPU_LIST_SHARE));
}

static enum search_end run_alone(struct knapsack *k, struct store *store, enum strategy strategy,
                                 double step_limit) {
    struct search search;
    search_open(&search, k, store, strategy);
    enum search_end end = search_run(&search, step_limit);
    search_close(&search);
    return end;
}

enum search_end search_race(struct backend *backend, struct knapsack *k, double step_limit) {
    struct store store = {backend, search_race_bytes(backend)};
    struct search searches[STRATEGIES];
    for (int strategy = 0; strategy < STRATEGIES; strategy++)
        search_open(&searches[strategy], k, &store, (enum strategy)strategy);
    int behind = 0;
    enum search_end end = SEARCH_OUT_OF_STEPS;
    while (end == SEARCH_OUT_OF_STEPS && searches[0].steps + searches[1].steps < step_limit) {
        behind = searches[1].steps < searches[0].steps;
        end = search_run(&searches[behind], searches[behind].steps + 1);
    }
    search_close(&searches[behind]);
    if (end == SEARCH_OUT_OF_MEMORY) // the other now has all the memory, and then this one will
        end = search_run(&searches[!behind], step_limit);
    bool may_retry = searches[behind].is_starved && end != SEARCH_OPTIMAL;
    search_close(&searches[!behind]);
    return may_retry ? run_alone(k, &store, (enum strategy)behind, step_limit) : end;
}
