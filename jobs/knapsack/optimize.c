#include "jobs/knapsack/optimize.h"

#include "core/cutoffs.h"
#include "jobs/knapsack/dense.h"
#include "jobs/knapsack/search.h"
#include "util/clock.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

struct attempt {
    struct knapsack knapsack;
    enum search_end end;
    int64_t first_item; // of its core in the dense queue, or -1
    double seconds_left;
    double grace; // that it was given
};

static double patience_of(const struct knapsack_group *group) {
    return group->patience.seconds * (1 + (double)group->items / KNAPSACK_PATIENT_ITEMS);
}

// A time limit is not lengthened much by earlier tries.
static bool puts_off(const struct knapsack_group *group) {
    return group->patience.seconds > 0 &&
           (group->time_limit == 0 || patience_of(group) < group->time_limit / 10);
}

static double grace_of(const struct knapsack_group *group) {
    return puts_off(group) && group->time_limit == 0 ? *group->patience.grace : 0;
}

// For a problem that will be put off, if it has wasted more than the patience.
static void end_grace(const struct knapsack_group *group, const struct attempt *attempt) {
    if (attempt->grace > 0 && attempt->seconds_left < attempt->grace)
        *group->patience.grace = 0;
}

// A problem's clock runs only while it is worked on.
static void start_clock(struct attempt *attempt) {
    attempt->knapsack.stop_at = isfinite(attempt->seconds_left) ? clock_seconds() + attempt->seconds_left : 0;
}

static void stop_clock(struct attempt *attempt) {
    if (isfinite(attempt->seconds_left))
        attempt->seconds_left = attempt->knapsack.stop_at - clock_seconds();
}

static bool has_time_for(const struct attempt *attempt, double steps) {
    return steps * KNAPSACK_STEP_SECONDS <= attempt->seconds_left;
}

static const int64_t *of_problem(struct operand operand, int64_t problem) {
    return (const int64_t *)operand.data + problem * operand.step;
}

// The least that a race costs.
static double race_cost(bool on_gpu, struct knapsack_instance core) {
    return STRATEGIES * (double)core.items * (on_gpu ? GPU_MERGE_STEPS : CPU_MERGE_STEPS);
}

// A batch's searches run side by side on the host, and so do its dense rows on CPUs; its races do not.
static double host_steps(const struct knapsack_group *group, const struct knapsack *k, bool on_gpu) {
    struct knapsack_instance core = knapsack_core(k, NULL);
    double cores = (double)min_size(group->job_count, KNAPSACK_SEARCH_CORES);
    double dense = fmin(dense_cost(on_gpu, core), group->swept ? group->sweep_share : (double)INFINITY);
    return fmin(dense * (on_gpu ? cores : 1), race_cost(on_gpu, core) * cores);
}

static enum search_end search_on_host(const struct knapsack_group *group, struct knapsack *k, bool on_gpu,
                                      int64_t bytes) {
    struct store store = {NULL, bytes};
    struct search search;
    search_open(&search, k, &store, FROM_THE_BREAK);
    enum search_end end = search_run(&search, KNAPSACK_FIRST_STEPS + (double)k->count);
    while (end == SEARCH_OUT_OF_STEPS) {
        knapsack_tighten_bound(k);
        search_try_one_more(&search);
        if (deadline_has_passed(k->deadline))
            break;
        double limit = knapsack_is_settled(k) ? (double)INFINITY : host_steps(group, k, on_gpu);
        if (search.steps >= limit)
            break;
        end = search_run(&search, fmin(limit, 3 * search.steps));
    }
    search_close(&search);
    return end;
}

// Each thread works at the end of `scratch`. Only a problem that resists is copied to its own part.
static void search_all(const struct backend *backend, const struct knapsack_group *group,
                       struct candidate *scratch, struct attempt *attempts) {
    int threads = group->count > 1 ? backend->threads : 1;
    int64_t bytes = (backend->host_memory_limit - backend->host_memory_used) / 2 / threads;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t i = 0; i < group->count; i++) {
        struct attempt *attempt = &attempts[i];
        attempt->first_item = -1;
        if (!statuses_is_open(group->statuses, i) ||
            deadline_poll(backend->deadline, i, 64 * KIB + group->items))
            continue;
        struct candidate *own = scratch + (group->count + omp_get_thread_num()) * group->items;
        attempt->knapsack =
            knapsack_prepare(of_problem(group->weights, i), of_problem(group->values, i), group->items,
                             *of_problem(group->capacities, i), own, group->taken + i * group->items);
        attempt->knapsack.deadline = backend->deadline;
        attempt->knapsack.copies = group->copies ? group->copies + i * group->items : NULL;
        attempt->knapsack.gap = group->gap;
        knapsack_set_best(&attempt->knapsack, attempt->knapsack.best);
        attempt->grace = grace_of(group);
        attempt->seconds_left = puts_off(group)         ? patience_of(group) + attempt->grace
                                : group->time_limit > 0 ? group->time_limit
                                                        : (double)INFINITY;
        attempt->end = SEARCH_OPTIMAL;
        if (knapsack_is_settled(&attempt->knapsack))
            continue;
        start_clock(attempt);
        attempt->end = search_on_host(group, &attempt->knapsack, backend->is_gpu, bytes);
        stop_clock(attempt);
        if (attempt->end == SEARCH_OUT_OF_TIME)
            end_grace(group, attempt);
        if (attempt->end != SEARCH_OPTIMAL)
            attempt->knapsack.candidates =
                memcpy(scratch + i * group->items, own, (size_t)attempt->knapsack.count * sizeof *own);
    }
}

// Returns whether the problem is still to be solved, by dense rows of its own.
static bool try_other_ways(struct backend *backend, const struct knapsack_group *group, int64_t problem,
                           struct attempt *attempt) {
    struct knapsack *k = &attempt->knapsack;
    struct knapsack_instance core = knapsack_core(k, NULL);
    double own = backend_has_room(backend, dense_bytes(backend, core)) ? dense_cost(backend->is_gpu, core)
                                                                       : (double)INFINITY;
    double dense = group->swept ? fmin(own, group->sweep_share) : own;
    if (grace_of(group) < attempt->grace) {
        attempt->seconds_left -= attempt->grace;
        attempt->grace = 0;
    }
    // Dense rows show nothing until they end. Patience must not change the way, on which the chosen set
    // depends.
    bool is_last_resort = !puts_off(group) && !has_time_for(attempt, 2 * dense);
    start_clock(attempt);
    if (attempt->seconds_left > 0 && (dense > race_cost(backend->is_gpu, core) || is_last_resort))
        attempt->end = search_race(backend, k, is_last_resort ? (double)INFINITY : dense);
    stop_clock(attempt);
    backend_heed_stop(backend);
    if (attempt->end == SEARCH_OPTIMAL || backend_failed(backend)) // which is then why the race ended
        return false;
    if (group->swept && dense < own) {
        group->swept[problem] = true;
        return false;
    }
    core = knapsack_core(k, NULL);
    int64_t bytes = dense_bytes(backend, core);
    bool has_room = backend_has_room(backend, bytes);
    if (has_room && has_time_for(attempt, dense_cost(backend->is_gpu, core)))
        return true;
    end_grace(group, attempt);
    if (puts_off(group))
        statuses_reject(group->statuses, problem, STATUS_PENDING, (struct strbuf){""});
    if (puts_off(group) || group->time_limit > 0)
        return false;
    statuses_reject(
        group->statuses, problem, STATUS_TOO_LARGE,
        strbuf_format("lists of states need more than %s of %s memory, and dense rows would need %s",
                      strbuf_bytes(search_race_bytes(backend)).text, backend->is_gpu ? "GPU" : "host",
                      strbuf_bytes(bytes).text));
    return false;
}

static void solve_the_rest(struct backend *backend, const struct knapsack_group *group,
                           struct attempt *attempts) {
    int64_t resisting = 0;
    for (int64_t i = 0; i < group->count; i++)
        resisting += attempts[i].end != SEARCH_OPTIMAL;
    if (resisting == 0)
        return;
    struct knapsack_item *items = backend_host_alloc(backend, resisting * group->items, sizeof *items);
    uint8_t *taken = backend_host_alloc(backend, resisting, group->items);
    struct dense_queue queue = dense_open(backend, items, taken, resisting + 1);
    for (int64_t i = 0, listed = 0; i < group->count && !backend_failed(backend); i++) {
        struct knapsack *k = &attempts[i].knapsack;
        if (attempts[i].end == SEARCH_OPTIMAL || !try_other_ways(backend, group, i, &attempts[i]))
            continue;
        knapsack_sort_open(k);
        backend_heed_stop(backend);
        struct knapsack_instance core = knapsack_core(k, items + listed);
        core.first_item = attempts[i].first_item = listed;
        listed += core.items;
        dense_add(&queue, core);
    }
    dense_flush(&queue);
    for (int64_t i = 0; i < group->count && !backend_failed(backend); i++)
        if (attempts[i].first_item >= 0)
            knapsack_adopt_core(&attempts[i].knapsack, taken + attempts[i].first_item);
}

void knapsack_optimize(struct backend *backend, const struct knapsack_group *group) {
    struct allocation *mark = backend_mark(backend);
    int64_t lists = group->count + (group->count > 1 ? backend->threads : 1);
    struct candidate *scratch = backend_host_scratch(backend, size_mul(lists, group->items), sizeof *scratch);
    struct attempt *attempts = backend_host_alloc(backend, group->count, sizeof *attempts);
    if (!backend_failed(backend)) {
        search_all(backend, group, scratch, attempts);
        backend_heed_stop(backend);
        solve_the_rest(backend, group, attempts);
        backend_heed_stop(backend); // a race may have ended on a wrong order
        for (int64_t i = 0; group->shortfalls && i < group->count; i++) {
            const struct knapsack *k = &attempts[i].knapsack;
            group->shortfalls[i] = (int64_t)((k->upper_bound - k->best) * k->value_divisor);
        }
    }
    backend_release(backend, mark);
}
