// The kernels of dense knapsack rows.
#include "tests/unit/plain_knapsack.h"

#include <inttypes.h>
#include <string.h>

static struct knapsack_item random_item(struct test *t, int style, int64_t capacity, int64_t value_limit) {
    int64_t weight = random_size(t, (style % 2 ? capacity / 4 : capacity / 30) + 2);
    if (random_below(t, 11) == 0)
        return (struct knapsack_item){INT64_MAX, INT64_MAX};
    // Ties, which the kernels must break alike, or anything.
    return (struct knapsack_item){weight, style >= 2 && value_limit == 1000 ? weight / 8
                                                                            : random_size(t, value_limit)};
}

static void check_trace(struct test *t, const struct knapsack_call *call, const struct knapsack_item *items,
                        int64_t index, const uint64_t *table) {
    enum { QUERIES = 3 };
    struct knapsack_instance one = call->instances[index];
    struct knapsack_query queries[QUERIES];
    for (int64_t q = 0; q < QUERIES; q++)
        queries[q] =
            (struct knapsack_query){index, q ? random_size(t, one.capacity) : one.capacity, q * one.items};
    struct pair taken = pair_dense(t, DTYPE_U8, QUERIES, one.items);
    t->backend->ops->knapsack->trace(t->backend, call, queries, QUERIES, taken.device.data);
    pair_download(t, &taken);
    int64_t cells = one.capacity + 1;
    for (int64_t q = 0; q < QUERIES; q++) {
        const uint8_t *flags = matrix_row(taken.host, q);
        int64_t room = queries[q].capacity;
        uint64_t optimum = table[one.items * cells + room];
        check_set(t, items + one.first_item, one.items, flags, room, optimum);
        for (int64_t i = one.items - 1; i >= 0 && optimum < KNAPSACK_OVERFLOW; i--) {
            CHECK(t, flags[i] == (table[(i + 1) * cells + room] > table[i * cells + room]));
            room -= flags[i] ? items[one.first_item + i].weight : 0;
        }
    }
}

static void check_rows(struct test *t, int round) {
    bool one_size = round % 2;
    int64_t most_items = random_size(t, 40);
    int64_t most_capacity = random_size(t, round % 3 == 0 ? 3000 : round % 3 == 1 ? 40000 : 150000);
    int64_t value_limit = round % 5 == 4 ? INT64_MAX / 4 : round % 5 == 3 ? (int64_t)1 << 40 : 1000;
    struct knapsack_call call = {.count = 1 + random_size(t, 3), .narrow = value_limit == 1000};
    test_context(t, "round %d: %" PRId64 " x %" PRId64 " items, capacity %" PRId64, round, call.count,
                 most_items, most_capacity);
    struct knapsack_instance *instances = test_alloc(t, call.count, sizeof *instances);
    struct knapsack_item *items = test_alloc(t, call.count * most_items, sizeof *items);
    int64_t total = 0;
    int64_t words = 0;
    for (int64_t i = 0; i < call.count; i++) {
        instances[i] = (struct knapsack_instance){total, most_items, most_capacity, words};
        if (!one_size) {
            instances[i].items = random_below(t, most_items + 1);
            instances[i].capacity = random_below(t, most_capacity + 1);
        }
        total += instances[i].items;
        words += knapsack_words(&instances[i]);
    }
    for (int64_t i = 0, style = random_below(t, 4); i < total; i++)
        items[i] = random_item(t, (int)style, most_capacity, value_limit);
    int64_t cells = one_size ? most_capacity + 1 : 0;
    bool has_table = round % 4 == 1;
    struct pair bits = pair_dense(t, DTYPE_U32, 1, words);
    struct pair profiles = pair_dense(t, DTYPE_U64, call.count, cells);
    struct pair tables = pair_dense(t, DTYPE_U64, call.count, has_table ? (most_items + 1) * cells : 0);
    call.instances = instances;
    call.items = backend_input(t->backend, items, total * (int64_t)sizeof *items);
    call.bits = one_size && round % 7 < 3 ? NULL : bits.device.data;
    call.profile = one_size ? profiles.device.data : NULL;
    t->backend->ops->knapsack->rows(t->backend, &call);
    if (has_table)
        t->backend->ops->knapsack->table(t->backend, &call, tables.device.data);
    pair_download(t, &bits);
    pair_download(t, &profiles);
    pair_download(t, &tables);

    for (int64_t i = 0; i < call.count; i++) {
        struct knapsack_instance one = instances[i];
        const uint64_t *table = plain_table(t, items + one.first_item, one.items, one.capacity);
        const uint64_t *profile = table + one.items * (one.capacity + 1);
        CHECK(t, memcmp(matrix_row(profiles.host, i), profile, (size_t)cells * 8) == 0);
        CHECK(t, memcmp(matrix_row(tables.host, i), table, (size_t)tables.host.cols * 8) == 0);
        if (call.bits)
            check_trace(t, &call, items, i, table);
    }
}

static void check_split(struct test *t, int round) {
    int64_t cells = 1 + random_size(t, 700000);
    test_context(t, "split of %" PRId64 " cells", cells);
    struct pair halves = pair_dense(t, DTYPE_U64, 2, cells);
    pair_randomize(t, &halves, round % 3 == 0 ? 2 : round % 3 == 1 ? 1000 : KNAPSACK_OVERFLOW);
    int64_t best = 0;
    uint64_t most = 0;
    for (int64_t c = 0; c < cells; c++) {
        uint64_t sum = integer_at(halves.host, 0, c) + integer_at(halves.host, 1, cells - 1 - c);
        sum = sum < KNAPSACK_OVERFLOW ? sum : KNAPSACK_OVERFLOW;
        best = sum > most ? c : best;
        most = sum > most ? sum : most;
    }
    CHECK(t, t->backend->ops->knapsack->split(t->backend, halves.device.data, matrix_row(halves.device, 1),
                                              cells) == best);
}

void test_knapsack_rows(struct test *t) {
    test_rounds(t, 140, check_rows);
    test_rounds(t, 9, check_split);
}
