// knapsack_rows, the state-list search, and the two together.
#include "jobs/knapsack/core.h"
#include "jobs/knapsack/optimize.h"
#include "tests/unit/harness.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Row i is the profile of the first i items.
static uint64_t *plain_table(struct test *t, const struct knapsack_item *items, int64_t count,
                             int64_t capacity) {
    int64_t cells = capacity + 1;
    uint64_t *table = test_alloc(t, (count + 1) * cells, sizeof *table);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t c = 0; c < cells; c++) {
            uint64_t with =
                c >= items[i].weight ? table[i * cells + c - items[i].weight] + (uint64_t)items[i].value : 0;
            with = with > KNAPSACK_OVERFLOW ? KNAPSACK_OVERFLOW : with;
            table[(i + 1) * cells + c] = with > table[i * cells + c] ? with : table[i * cells + c];
        }
    }
    return table;
}

static void check_set(struct test *t, const struct knapsack_item *items, int64_t count, const uint8_t *taken,
                      int64_t capacity, uint64_t optimum) {
    int128 weight = 0;
    int128 value = 0;
    for (int64_t i = 0; i < count; i++) {
        CHECK(t, taken[i] <= 1);
        weight += taken[i] ? items[i].weight : 0;
        value += taken[i] ? items[i].value : 0;
    }
    CHECK(t, weight <= capacity);
    CHECK(t, optimum >= KNAPSACK_OVERFLOW ? value >= KNAPSACK_OVERFLOW : value == optimum);
}

static void check_rows(struct test *t, int round) {
    bool one_size = round % 2;
    int64_t most_items = random_size(t, 24);
    int64_t most_capacity = random_size(t, round % 3 ? 3000 : 150000);
    int64_t value_limit = round % 5 == 4 ? INT64_MAX / 4 : round % 5 == 3 ? (int64_t)1 << 40 : 1000;
    struct knapsack_call call = {.count = 1 + random_size(t, 3), .narrow = value_limit == 1000};
    test_context(t, "round %d: %" PRId64 " x %" PRId64 " items, capacity %" PRId64, round, call.count,
                 most_items, most_capacity);
    struct knapsack_instance *instances = test_alloc(t, call.count, sizeof *instances);
    struct knapsack_item *items = test_alloc(t, call.count * most_items, sizeof *items);
    int64_t total = 0;
    for (int64_t i = 0, words = 0; i < call.count; i++) {
        instances[i] = (struct knapsack_instance){total, most_items, most_capacity, words};
        if (!one_size) {
            instances[i].items = random_below(t, most_items + 1);
            instances[i].capacity = random_below(t, most_capacity + 1);
        }
        total += instances[i].items;
        words += knapsack_words(&instances[i]);
    }
    for (int64_t i = 0; i < total; i++) {
        items[i].weight = i % 11 == 10 ? INT64_MAX : random_size(t, most_capacity / 4 + 2);
        items[i].value = random_size(t, value_limit);
    }
    int64_t cells = one_size ? most_capacity + 1 : 0;
    struct pair taken = pair_dense(t, DTYPE_U8, 1, total);
    struct pair optima = pair_dense(t, DTYPE_U64, call.count, 1);
    struct pair profiles = pair_dense(t, DTYPE_U64, call.count, cells);
    struct pair tables = pair_dense(t, DTYPE_U64, call.count, (most_items + 1) * cells);
    call.instances = instances;
    call.items = backend_input(t->backend, items, total * (int64_t)sizeof *items);
    call.taken = round % 7 == 6 ? NULL : taken.device.data;
    call.optimum = optima.device.data;
    call.profile = one_size ? profiles.device.data : NULL;
    call.table = round % 4 == 1 ? tables.device.data : NULL;
    t->backend->ops->knapsack_rows(t->backend, &call);
    pair_download(t, &taken);
    pair_download(t, &optima);
    pair_download(t, &profiles);
    pair_download(t, &tables);

    for (int64_t i = 0; i < call.count; i++) {
        struct knapsack_instance one = instances[i];
        const uint64_t *table = plain_table(t, items + one.first_item, one.items, one.capacity);
        const uint64_t *profile = table + one.items * (one.capacity + 1);
        CHECK(t, integer_at(optima.host, i, 0) == profile[one.capacity]);
        CHECK(t, !call.profile || memcmp(matrix_row(profiles.host, i), profile, (size_t)cells * 8) == 0);
        CHECK(t, !call.table || memcmp(matrix_row(tables.host, i), table, (size_t)tables.host.cols * 8) == 0);
        if (call.taken)
            check_set(t, items + one.first_item, one.items, (uint8_t *)taken.host.data + one.first_item,
                      one.capacity, profile[one.capacity]);
    }
}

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

static enum search_end search(struct test *t, const struct problem *p, int64_t byte_limit) {
    struct knapsack k = knapsack_prepare(p->weights, p->values, p->count, p->capacity,
                                         test_alloc(t, p->count, sizeof(struct candidate)), p->taken);
    return knapsack_is_settled(&k) ? SEARCH_OPTIMAL : knapsack_search(&k, (double)INFINITY, byte_limit);
}

static void check_search(struct test *t, int round) {
    int64_t count = random_size(t, 150);
    struct problem p = random_problem(t, count, 2 + random_size(t, 300), round % 6);
    CHECK(t, search(t, &p, GIB) == SEARCH_OPTIMAL);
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
    CHECK(t, search(t, &p, GIB) == SEARCH_OPTIMAL);
    check_set(t, p.items, p.count, p.taken, p.capacity,
              best > KNAPSACK_OVERFLOW ? KNAPSACK_OVERFLOW : (uint64_t)best);
}

static enum status optimize(struct test *t, const struct problem *p) {
    uint8_t status = STATUS_OK;
    struct cause_list causes = {0};
    struct verdicts verdicts = {0, 1, &status, &causes};
    knapsack_optimize(t->backend,
                      &(struct knapsack_group){
                          1, p->count, {p->weights}, {p->values}, {&p->capacity}, p->taken, &verdicts});
    CHECK(t, !backend_failed(t->backend));
    return status;
}

static void check_optimize(struct test *t, int round) {
    int64_t count = random_size(t, 100);
    struct problem p = random_problem(t, count, 2 + random_size(t, 1000), 5 - round % 6);
    CHECK(t, optimize(t, &p) == STATUS_OK);
    check_set(t, p.items, p.count, p.taken, p.capacity, plain_optimum(t, &p));
}

static void check_too_large(struct test *t, int round) {
    (void)round;
    struct problem p = random_problem(t, 80, (int64_t)1 << 55, 5);
    int64_t limit = t->backend->host_memory_limit;
    t->backend->host_memory_limit = 4 * MIB;
    CHECK(t, optimize(t, &p) == STATUS_TOO_LARGE);
    t->backend->host_memory_limit = limit;
}

void test_knapsack(struct test *t) {
    test_rounds(t, 84, check_rows);
    test_rounds(t, 600, check_search);
    test_rounds(t, 600, check_huge_numbers);
    test_rounds(t, 240, check_optimize);
    test_rounds(t, 1, check_too_large);
}
