// The ways to an optimal item set, each alone and all together.
#include "jobs/knapsack/dense.h"
#include "jobs/knapsack/optimize.h"
#include "jobs/knapsack/search.h"
#include "tests/unit/plain_knapsack.h"

#include <inttypes.h>
#include <math.h>

struct problem {
    int64_t count, capacity;
    int64_t *weights, *values;
    struct knapsack_item *items;
    uint8_t *taken;
};

// Pisinger's classes: uncorrelated, weakly and strongly correlated, inverse, subset sum, and the last with
// even weights but for one, which defeats every bound.
static struct problem random_problem(struct test *t, int64_t count, int64_t range, int style) {
    struct problem p = {.count = count,
                        .weights = test_alloc(t, count, 8),
                        .values = test_alloc(t, count, 8),
                        .items = test_alloc(t, count, sizeof *p.items),
                        .taken = test_alloc(t, count, 1)};
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t weight = random_below(t, range);
        weight = style == 5 ? weight / 2 * 2 + (i == 0) : weight;
        const int64_t values[] = {random_below(t, range) - range / 10,
                                  weight + random_below(t, range / 5 + 1) - range / 10,
                                  weight + range / 10,
                                  weight - range / 10,
                                  weight,
                                  i == 0 ? 1 : weight};
        p.weights[i] = weight;
        p.values[i] = values[style];
        p.items[i] = (struct knapsack_item){weight, max_size(values[style], 0)};
        total = size_add(total, weight);
    }
    p.capacity = random_below(t, total) | 1;
    test_context(t, "%" PRId64 " items to %" PRId64 ", style %d, capacity %" PRId64, count, range, style,
                 p.capacity);
    return p;
}

static uint64_t plain_optimum(struct test *t, const struct problem *p) {
    return plain_table(t, p->items, p->count, p->capacity)[(p->count + 1) * (p->capacity + 1) - 1];
}

enum way { ON_HOST, ON_BACKEND, FROM_BOTH_ENDS_ON_HOST, FROM_BOTH_ENDS_ON_BACKEND, RACE, WAYS };

static void search(struct test *t, const struct problem *p, enum way way) {
    struct knapsack k = knapsack_prepare(p->weights, p->values, p->count, p->capacity,
                                         test_alloc(t, p->count, sizeof(struct candidate)), p->taken);
    if (knapsack_is_settled(&k))
        return;
    if (way == RACE) {
        CHECK(t, search_race(t->backend, &k, (double)INFINITY) == SEARCH_OPTIMAL);
        return;
    }
    struct store store = {way % 2 ? t->backend : NULL, GIB};
    struct search search;
    search_open(&search, &k, &store, way < FROM_BOTH_ENDS_ON_HOST ? FROM_THE_BREAK : FROM_BOTH_ENDS);
    while (search_run(&search, 2 * search.steps + 1) == SEARCH_OUT_OF_STEPS && way == ON_HOST) {
        knapsack_tighten_bound(&k);
        search_try_one_more(&search);
    }
    CHECK(t, search_run(&search, (double)INFINITY) == SEARCH_OPTIMAL);
    search_close(&search);
    CHECK(t, store.spare_bytes == GIB && !backend_failed(t->backend));
}

static void check_search(struct test *t, int round) {
    int64_t count = random_size(t, 150);
    struct problem p = random_problem(t, count, 2 + random_size(t, round % 11 ? 300 : 3000), round % 6);
    search(t, &p, round % WAYS);
    check_set(t, p.items, p.count, p.taken, p.capacity, plain_optimum(t, &p));
}

// Lists long enough for many tiles and several threads. Dense rows vouch for the optimum.
static void check_long_lists(struct test *t, int round) {
    struct problem p = random_problem(t, 44, 40000, 5);
    p.capacity = 400001;
    search(t, &p, round % 2 ? ON_BACKEND : FROM_BOTH_ENDS_ON_BACKEND);
    check_set(t, p.items, p.count, p.taken, p.capacity, plain_optimum(t, &p));
}

static void check_halving(struct test *t, int round) {
    int64_t count = random_size(t, 60);
    struct problem p = random_problem(t, count, 2 + random_size(t, round % 4 ? 300 : 9000), round % 6);
    for (int64_t i = 0; i < count && round % 5 == 0; i++)
        p.items[i].value <<= 30;
    struct dense_queue queue = dense_open(t->backend, p.items, p.taken, 1 + random_size(t, 4));
    queue.most_bytes = random_size(t, count * p.capacity / 8 + 1);
    dense_add(&queue, (struct knapsack_instance){0, count, p.capacity});
    dense_flush(&queue);
    CHECK(t, !backend_failed(t->backend));
    check_set(t, p.items, p.count, p.taken, p.capacity, plain_optimum(t, &p));
}

static void check_huge_numbers(struct test *t, int round) {
    struct problem p = random_problem(t, random_size(t, 12), INT64_MAX / 5 * 4 >> round / 6 % 5, round % 6);
    uint128 best = 0;
    for (int64_t set = 0; set < 1 << p.count; set++) {
        uint128 weight = 0;
        uint128 value = 0;
        for (int64_t i = 0; i < p.count; i++) {
            weight += set >> i & 1 ? (uint64_t)p.items[i].weight : 0;
            value += set >> i & 1 ? (uint64_t)p.items[i].value : 0;
        }
        best = weight <= (uint64_t)p.capacity && value > best ? value : best;
    }
    search(t, &p, round / 30 % WAYS);
    check_set(t, p.items, p.count, p.taken, p.capacity,
              best > KNAPSACK_OVERFLOW ? KNAPSACK_OVERFLOW : (uint64_t)best);
}

static enum status optimize(struct test *t, const struct problem *p) {
    uint8_t status = STATUS_OK;
    struct error_list errors = FIRST_ERROR_ONLY;
    struct statuses statuses = {0, 1, &status, &errors};
    knapsack_optimize(t->backend,
                      &(struct knapsack_group){
                          1, p->count, {p->weights}, {p->values}, {&p->capacity}, p->taken, &statuses, 1});
    CHECK(t, !backend_failed(t->backend));
    return status;
}

static void check_optimize(struct test *t, int round) {
    int64_t count = random_size(t, 100);
    struct problem p = random_problem(t, count, 2 + random_size(t, 1000), 5 - round % 6);
    CHECK(t, optimize(t, &p) == STATUS_OK);
    check_set(t, p.items, p.count, p.taken, p.capacity, plain_optimum(t, &p));
}

// Only lists from both ends can do this, and only in enough memory.
static void check_subset_sum(struct test *t, int round) {
    struct problem p = random_problem(t, 34, (int64_t)1 << 55, 4);
    p.capacity = 0;
    for (int64_t i = 0; i < p.count; i += 2)
        p.capacity += p.weights[i];
    struct backend limits = *t->backend;
    t->backend->memory_limit = t->backend->host_memory_limit = round ? 2 * MIB : 64 * MIB;
    CHECK(t, optimize(t, &p) == (round ? STATUS_TOO_LARGE : STATUS_OK));
    t->backend->memory_limit = limits.memory_limit;
    t->backend->host_memory_limit = limits.host_memory_limit;
    if (round == 0)
        check_set(t, p.items, p.count, p.taken, p.capacity, (uint64_t)p.capacity);
}

void test_knapsack(struct test *t) {
    test_rounds(t, 900, check_search);
    test_rounds(t, 600, check_huge_numbers);
    test_rounds(t, 4, check_long_lists);
    test_rounds(t, 120, check_halving);
    test_rounds(t, 240, check_optimize);
    test_rounds(t, 2, check_subset_sum);
}
