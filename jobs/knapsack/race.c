// Nothing cheap tells which strategy suits an instance, and the wrong one can be slower by any factor. So
// they take turns, and share what they find.
#include "core/cutoffs.h"
#include "jobs/knapsack/search.h"

// A search that starves with less than one such part of the memory gets another go, alone.
enum { CROWDED_OUT_PARTS = 5 };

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
    int64_t bytes = search_race_bytes(backend);
    struct store store = {backend, bytes};
    struct search searches[STRATEGIES];
    for (int strategy = 0; strategy < STRATEGIES; strategy++)
        search_open(&searches[strategy], k, &store, (enum strategy)strategy);
    int behind = 0;
    enum search_end end = SEARCH_OUT_OF_STEPS;
    while (end == SEARCH_OUT_OF_STEPS && searches[0].steps + searches[1].steps < step_limit) {
        behind = searches[1].steps < searches[0].steps;
        end = search_run(&searches[behind], searches[behind].steps + 1);
    }
    int64_t spare_before = store.spare_bytes;
    search_close(&searches[behind]);
    bool was_crowded_out = store.spare_bytes - spare_before < bytes / CROWDED_OUT_PARTS;
    bool was_starved = end == SEARCH_OUT_OF_MEMORY;
    if (was_starved) // the other now has all the memory
        end = search_run(&searches[!behind], step_limit);
    search_close(&searches[!behind]);
    if (was_starved && was_crowded_out && end != SEARCH_OPTIMAL && end != SEARCH_OUT_OF_TIME)
        end = run_alone(k, &store, (enum strategy)behind, step_limit);
    return end;
}
