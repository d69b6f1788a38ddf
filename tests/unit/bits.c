// The kernels for bits, against the same work on one word for each entry.
#include "core/kernels/bits.h"
#include "tests/unit/harness.h"

#include <inttypes.h>

static struct matrix plain_matrix(struct test *t, int64_t rows, int64_t cols) {
    return matrix_dense(test_alloc(t, rows * cols, 8), DTYPE_U64, rows, cols);
}

static uint64_t bit_at(struct matrix m, int64_t i, int64_t j) {
    return ((const uint64_t *)matrix_row(m, i))[j / 64] >> j % 64 & 1;
}

// The bits after the last column are random too. Each halving clears half of the ones.
static struct pair random_bits(struct test *t, int64_t rows, int64_t cols, int halvings) {
    struct pair pair = pair_matrix(t, DTYPE_BIT, rows, cols);
    struct matrix words = matrix_of_words(pair.host);
    for (int64_t i = 0; i < rows * words.cols; i++) {
        uint64_t word = random_word(t);
        for (int k = 0; k < halvings; k++)
            word &= random_word(t);
        set_integer(words, i / words.cols, i % words.cols, word);
    }
    pair_upload(t, &pair);
    return pair;
}

static struct matrix unpacked(struct test *t, struct matrix bits, int64_t cols) {
    struct matrix plain = plain_matrix(t, bits.rows, cols);
    for (int64_t i = 0; i < bits.rows * cols; i++)
        set_integer(plain, i / cols, i % cols, bit_at(bits, i / cols, i % cols));
    return plain;
}

static void check_equal(struct test *t, const struct pair *found, struct matrix expected) {
    pair_download(t, found);
    for (int64_t i = 0; i < expected.rows; i++)
        for (int64_t j = 0; j < expected.cols; j++)
            CHECK(t, bit_at(found->host, i, j) == integer_at(expected, i, j));
}

static void check_product(struct test *t, int round) {
    const int64_t most[][3] = {
        {70, 200, 80}, {300, 600, 600}, {30, 300, 2100}, {2200, 70, 70}, {20, 2600, 130}};
    const int64_t *limits = most[round % COUNT_OF(most)];
    int64_t rows = random_size(t, limits[0]);
    int64_t cols = random_size(t, limits[1]);
    int64_t depth = random_size(t, limits[2]);
    enum product product = random_flag(t) ? PRODUCT_SET : PRODUCT_SUBTRACT;
    test_context(t, "product %d: %" PRId64 " x %" PRId64 " by %" PRId64, round, rows, cols, depth);
    struct pair a = random_bits(t, rows, depth, 0);
    struct pair b = random_bits(t, depth, cols, 0);
    struct pair c = random_bits(t, rows, cols, 0);
    struct matrix expected = product == PRODUCT_SET ? plain_matrix(t, rows, cols) : unpacked(t, c.host, cols);
    struct matrix right = unpacked(t, b.host, cols);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = 0; k < depth; k++)
            for (int64_t j = bit_at(a.host, i, k) ? 0 : cols; j < cols; j++)
                set_integer(expected, i, j, integer_at(expected, i, j) ^ integer_at(right, k, j));
    t->backend->ops->elim->multiply_bits(t->backend, product, c.device, a.device, b.device);
    check_equal(t, &c, expected);
}

static void check_panel(struct test *t, int round) {
    const int64_t most[][2] = {{80, 80}, {300, 270}, {40, 1100}, {3000, 70}};
    int64_t rows = round == 1 ? 30000 : random_size(t, most[round % 4][0]); // too many for shared memory
    int64_t cols = random_size(t, round == 1 ? 100 : most[round % 4][1]);
    test_context(t, "panel %d: %" PRId64 " x %" PRId64, round, rows, cols);
    struct pair panel = random_bits(t, rows, cols, round % 3 * 4);
    for (int64_t i = 1; i < rows && round % 5 == 0; i++)
        if (random_below(t, 4) > 0)
            matrix_copy(matrix_of_words(matrix_rows(panel.host, i, 1)),
                        matrix_of_words(matrix_rows(panel.host, random_below(t, i), 1)));
    pair_upload(t, &panel);
    struct matrix given = unpacked(t, panel.host, cols);
    int64_t *expected = test_alloc(t, cols, sizeof(int64_t));
    int64_t *found = test_alloc(t, cols, sizeof(int64_t));
    plain_rref(t, snapshot(t, given), cols, 2, expected);
    t->backend->ops->elim->factor_bit_panel(t->backend, panel.device, found);
    pair_download(t, &panel);
    for (int64_t j = 0; j < cols; j++)
        CHECK(t, found[j] == expected[j]);
    for (int64_t i = 0; i < cols * cols; i++) {
        uint64_t sum = 0;
        if (found[i / cols] < 0 || found[i % cols] < 0)
            continue;
        for (int64_t k = 0; k < cols; k++)
            sum ^= found[k] < 0
                       ? 0
                       : bit_at(panel.host, found[i / cols], k) & integer_at(given, found[k], i % cols);
        CHECK(t, sum == (i / cols == i % cols));
    }
}

static void check_select(struct test *t, int round) {
    int64_t rows = random_size(t, 40);
    int64_t cols = random_size(t, 700);
    int64_t *list = test_alloc(t, cols, sizeof *list);
    int64_t *reversed = test_alloc(t, rows, sizeof *reversed);
    int64_t count = 0;
    for (int64_t j = 0, odds = 1 + random_size(t, 100); j < cols; j++)
        if ((random_below(t, odds) == 0) == (round % 4 < 2))
            list[count++] = j;
    for (int64_t i = 0; i < rows; i++)
        reversed[i] = rows - 1 - i;
    test_context(t, "selection %d: %" PRId64 " of %" PRId64 " columns", round, count, cols);
    bool gathers = round % 2;
    struct pair from = random_bits(t, rows, gathers ? cols : count, 0);
    struct pair to = random_bits(t, rows, gathers ? count : cols, 0);
    struct matrix expected = unpacked(t, to.host, round_up(to.host.cols, 64));
    for (int64_t i = 0; i < rows * count; i++)
        set_integer(expected, reversed[i / count], gathers ? i % count : list[i % count],
                    bit_at(from.host, i / count, gathers ? list[i % count] : i % count));
    t->backend->ops->elim->select(
        t->backend, to.device, from.device,
        (struct selection){rows, reversed, NULL, gathers ? list : NULL, gathers ? NULL : list});
    check_equal(t, &to, expected);

    for (int64_t i = 0; i < rows; i++) {
        reversed[i] = random_below(t, to.host.cols + 140) - 70;
        for (int64_t j = 0; j < to.host.cols; j++)
            set_integer(expected, i, j, j == reversed[i]);
    }
    t->backend->ops->elim->indicator(t->backend, to.device, reversed);
    check_equal(t, &to, expected);
}

static void check_conversions(struct test *t, int round) {
    const enum dtype types[] = {DTYPE_U8, DTYPE_U32, DTYPE_U64, DTYPE_I32, DTYPE_I64};
    enum dtype type = types[round % COUNT_OF(types)];
    int64_t rows = random_size(t, 150);
    int64_t cols = random_size(t, 300);
    test_context(t, "conversions %d: %" PRId64 " x %" PRId64, round, rows, cols);
    const struct elim_kernels *kernels = t->backend->ops->elim;
    struct pair given = pair_matrix(t, type, rows, type == DTYPE_U8 ? ceil_div(cols, 8) : cols);
    struct matrix expected = plain_matrix(t, rows, round_up(cols, 64));
    for (int64_t i = 0; i < rows; i++) {
        uint8_t *bytes = matrix_row(given.host, i);
        for (int64_t j = 0; j < given.host.cols * dtype_size(type); j++)
            bytes[j] = (uint8_t)random_word(t);
        for (int64_t j = 0; j < cols; j++)
            set_integer(expected, i, j,
                        type == DTYPE_U8 ? bytes[j / 8] >> (7 - j % 8) & 1
                                         : plain_residue(given.host, i, j, 2));
    }
    pair_upload(t, &given);
    struct pair bits = random_bits(t, rows, cols, 0);
    kernels->reduce(t->backend, modulus_make(2), bits.device, given.device);
    check_equal(t, &bits, expected);

    struct pair turned = random_bits(t, cols, rows, 0);
    struct matrix transpose = plain_matrix(t, cols, rows);
    matrix_transpose(transpose, matrix_cols(expected, 0, cols));
    kernels->negate_transposed(t->backend, modulus_make(2), turned.device, bits.device);
    check_equal(t, &turned, transpose);

    if (dtype_is_signed_integer(type))
        return;
    bits = random_bits(t, rows, cols, 0);
    kernels->expand_bits(t->backend, given.device, bits.device);
    pair_download(t, &given);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < (type == DTYPE_U8 ? round_up(cols, 8) : cols); j++)
            CHECK(t,
                  (type == DTYPE_U8 ? ((uint8_t *)matrix_row(given.host, i))[j / 8] >> (7 - j % 8) & 1
                                    : integer_at(given.host, i, j)) == (j < cols && bit_at(bits.host, i, j)));
}

void test_bits(struct test *t) {
    test_rounds(t, 60, check_product);
    test_rounds(t, 60, check_panel);
    test_rounds(t, 80, check_select);
    test_rounds(t, 80, check_conversions);
}
