// Batches over GF(p), against a plain elimination of [a | b | I].
#include "tests/unit/harness.h"

#include <inttypes.h>

struct batch_case {
    struct small_rref_call call;
    struct pair a, b, statuses, outputs[RREF_UNPACKED_OUTPUTS];
    struct modulus *primes;
};

// One problem's rows.
static struct matrix own(const struct batch_case *c, const struct pair *pair, int64_t problem) {
    int64_t rows = pair->host.rows / c->call.count;
    return matrix_rows(pair->host, problem * rows, rows);
}

static uint64_t packed_at(struct matrix m, int64_t i, int64_t j) {
    return ((const uint8_t *)matrix_row(m, i))[j / 8] >> (7 - j % 8) & 1;
}

static struct matrix augmented(struct test *t, const struct batch_case *c, int64_t problem) {
    struct matrix a = own(c, &c->a, problem);
    struct matrix b = c->b.host;
    int64_t cols = c->call.problem.cols;
    int64_t width = cols + b.cols + (c->call.problem.wanted[RREF_INVERSE] ? a.rows : 0);
    uint64_t p = c->primes[problem].value;
    struct matrix m = matrix_dense(test_alloc(t, a.rows * width, 8), DTYPE_U64, a.rows, width);
    for (int64_t i = 0; i < m.rows; i++)
        for (int64_t j = 0; j < m.cols; j++)
            set_integer(m, i, j,
                        j < cols ? (a.type == DTYPE_U8 ? packed_at(a, i, j) : plain_residue(a, i, j, p))
                        : j < cols + b.cols ? plain_residue(b, i, j - cols, p)
                                            : j - cols - b.cols == i);
    return m;
}

struct plain_form {
    struct matrix m;
    uint64_t p;
    int64_t cols, rank;
    int64_t *row_of_col, *pivot_cols, *free_cols;
    bool *unsolvable;
};

static uint64_t expected_entry(const struct plain_form *f, int output, int64_t sides, int64_t i, int64_t j) {
    if (output == RREF_RREF)
        return i < f->rank ? integer_at(f->m, f->row_of_col[f->pivot_cols[i]], j) : 0;
    if (output == RREF_INVERSE)
        return f->rank < f->cols ? UINT64_MAX : integer_at(f->m, f->row_of_col[i], f->cols + sides + j);
    if (output == RREF_X)
        return f->unsolvable[j]       ? UINT64_MAX
               : f->row_of_col[i] < 0 ? 0
                                      : integer_at(f->m, f->row_of_col[i], f->cols + j);
    if (i >= f->cols - f->rank || f->row_of_col[j] < 0)
        return i < f->cols - f->rank && j == f->free_cols[i];
    return plain_multiply_add(f->p - 1, integer_at(f->m, f->row_of_col[j], f->free_cols[i]), 0, f->p);
}

static void check_matrices(struct test *t, const struct batch_case *c, int64_t problem,
                           const struct plain_form *f) {
    for (int output = RREF_RREF; output <= RREF_NULLSPACE; output++) {
        struct matrix found = own(c, &c->outputs[output], problem);
        bool is_packed = found.type == DTYPE_U8;
        uint64_t mask = is_packed ? 1 : found.type == DTYPE_U32 ? UINT32_MAX : UINT64_MAX;
        int64_t cols = is_packed ? 8 * found.cols : found.cols;
        for (int64_t k = 0; k < found.rows * cols; k++) {
            int64_t i = k / cols;
            int64_t j = k % cols;
            uint64_t expected = is_packed && j >= f->cols ? output == RREF_INVERSE && f->rank < f->cols
                                                          : expected_entry(f, output, c->b.host.cols, i, j);
            CHECK(t, (is_packed ? packed_at(found, i, j) : integer_at(found, i, j)) == (expected & mask));
        }
    }
}

static void check_problem(struct test *t, const struct batch_case *c, int64_t problem) {
    const struct rref_problem *shape = &c->call.problem;
    struct plain_form f = {augmented(t, c, problem),
                           c->primes[problem].value,
                           shape->cols,
                           0,
                           test_alloc(t, shape->cols, 8),
                           test_alloc(t, shape->cols, 8),
                           test_alloc(t, shape->cols, 8),
                           test_alloc(t, shape->sides, 1)};
    uint64_t det = plain_rref(t, f.m, f.cols, f.p, f.row_of_col);
    bool *has_pivot = test_alloc(t, shape->rows, 1);
    for (int64_t j = 0; j < f.cols; j++) {
        f.free_cols[j - f.rank] = j;
        if (f.row_of_col[j] < 0)
            continue;
        has_pivot[f.row_of_col[j]] = true;
        f.pivot_cols[f.rank++] = j;
        for (int64_t earlier = 0; earlier < j; earlier++)
            det = f.row_of_col[earlier] > f.row_of_col[j] ? f.p - det : det;
    }
    enum status status = shape->wanted[RREF_INVERSE] && f.rank < f.cols ? STATUS_SINGULAR : STATUS_OK;
    for (int64_t k = 0; k < shape->rows * rref_used_sides(shape); k++)
        if (!has_pivot[k / shape->sides] && integer_at(f.m, k / shape->sides, f.cols + k % shape->sides)) {
            f.unsolvable[k % shape->sides] = true;
            status = STATUS_INCONSISTENT;
        }
    CHECK(t, ((uint8_t *)c->statuses.host.data)[problem] == status);
    CHECK(t, (int64_t)integer_at(c->outputs[RREF_RANK].host, problem, 0) == f.rank);
    CHECK(t, !shape->wanted[RREF_DET] ||
                 integer_at(c->outputs[RREF_DET].host, problem, 0) == (f.rank == f.cols ? det : 0));
    for (int64_t i = 0; i < min_size(shape->rows, shape->cols); i++) {
        CHECK(t, (int64_t)integer_at(c->outputs[RREF_PIVOT_COLS].host, problem, i) ==
                     (i < f.rank ? f.pivot_cols[i] : -1));
        CHECK(t, (int64_t)integer_at(c->outputs[RREF_PIVOT_ROWS].host, problem, i) ==
                     (i < f.rank ? f.row_of_col[f.pivot_cols[i]] : -1));
    }
    check_matrices(t, c, problem, &f);
}

// Dense, sparse, or with repeated rows and columns.
static void fill_matrices(struct test *t, const struct batch_case *c, int style) {
    struct matrix a = c->a.host;
    int64_t size = dtype_size(a.type);
    for (int64_t i = 0; i < a.rows; i++) {
        uint8_t *row = matrix_row(a, i);
        for (int64_t j = 0; j < a.cols * size; j++)
            row[j] = style == 1 && random_below(t, a.cols * size) > 1 ? 0 : (uint8_t)random_word(t);
        if (style == 2 && a.cols > 3)
            matrix_copy(matrix_block(a, i, a.cols / 2, 1, 1), matrix_block(a, i, 1, 1, 1));
        if (style >= 2 && i > 0 && random_below(t, style) == 0)
            matrix_copy(matrix_rows(a, i, 1), matrix_rows(a, i - 1 - random_below(t, min_size(i, 9)), 1));
    }
    pair_upload(t, &c->a);
}

static void choose_primes(struct test *t, struct batch_case *c, bool is_packed) {
    struct small_rref_call *call = &c->call;
    c->primes = test_alloc(t, call->count, sizeof *c->primes);
    call->prime_step = !is_packed && random_flag(t);
    call->smallest_prime = UINT64_MAX;
    for (int64_t i = 0; i < call->count; i++) {
        c->primes[i] = i > 0 && !call->prime_step ? c->primes[0]
                       : is_packed || random_below(t, 4) == 0
                           ? modulus_make(2)
                           : test_prime_field((int)random_below(t, 100)).prime;
        uint64_t p = c->primes[i].value;
        call->smallest_prime = p < call->smallest_prime ? p : call->smallest_prime;
        call->largest_prime = p > call->largest_prime ? p : call->largest_prime;
    }
    call->problem.type = call->largest_prime > UINT32_MAX || random_below(t, 8) == 0 ? DTYPE_U64 : DTYPE_U32;
    call->primes = backend_input(t->backend, c->primes, call->count * (int64_t)sizeof *c->primes);
}

static void make_outputs(struct test *t, struct batch_case *c, bool is_packed) {
    struct rref_problem *shape = &c->call.problem;
    int64_t most = min_size(shape->rows, shape->cols);
    const int64_t rows[] = {1, 1, 1, 1, shape->rows, shape->cols, shape->cols, shape->nullspace_rows};
    const int64_t cols[] = {1, most, most, 1, shape->cols, shape->sides, shape->cols, shape->cols};
    for (int output = 0; output < RREF_UNPACKED_OUTPUTS; output++) {
        bool is_possible = (output != RREF_DET && output != RREF_INVERSE) || shape->rows == shape->cols;
        bool packs = is_packed && rref_packed_output(output) != output;
        shape->wanted[output] = is_possible && (output <= RREF_DET || random_flag(t));
        c->outputs[output] = pair_dense(t,
                                        output < RREF_DET ? DTYPE_I64
                                        : packs           ? DTYPE_U8
                                                          : shape->type,
                                        shape->wanted[output] ? c->call.count * rows[output] : 0,
                                        packs ? ceil_div(cols[output], 8) : cols[output]);
        c->call.outputs[output] = c->outputs[output].device.data;
    }
    c->statuses = pair_dense(t, DTYPE_U8, c->call.count, 1);
    c->call.statuses = c->statuses.device.data;
}

static void check_batch(struct test *t, int round) {
    // The fourth has more problems than a GPU has blocks, and the last few do not fit its shared memory.
    const int64_t most[][3] = {{4, 45, 70}, {3, 140, 140}, {2, 8, 1300}, {9000, 3, 3}, {2, 900, 12}};
    const int64_t *limits = most[round % 25 == 3 ? 3 : round % 5 == 3 ? 0 : round % 5];
    bool is_large = round % 100 >= 97;
    bool is_packed = round % 7 < 2;
    struct batch_case c = {.call.count = is_large ? 2 : 1 + random_size(t, limits[0])};
    struct rref_problem *shape = &c.call.problem;
    shape->rows = is_large ? 200 + random_below(t, 40) : random_size(t, limits[1]);
    shape->cols = is_large                                                       ? (is_packed ? 9000 : 330)
                  : limits[1] > limits[2] / 2 && round % 5 < 4 && random_flag(t) ? shape->rows
                                                                                 : random_size(t, limits[2]);
    shape->sides = random_size(t, limits[0] > 100 ? 2 : 70);
    shape->nullspace_rows = random_size(t, min_size(shape->cols + 2, 150));
    shape->a_type = is_packed ? DTYPE_U8 : round % 4 < 2 ? DTYPE_I64 : DTYPE_U32;
    shape->b_type = DTYPE_I32;
    choose_primes(t, &c, is_packed);
    make_outputs(t, &c, is_packed);
    test_context(t, "round %d: %" PRId64 " of %" PRId64 " x %" PRId64 ", primes to %" PRIu64, round,
                 c.call.count, shape->rows, shape->cols, c.call.largest_prime);
    c.a = pair_dense(t, shape->a_type, c.call.count * shape->rows,
                     is_packed ? ceil_div(shape->cols, 8) : shape->cols);
    c.b = pair_dense(t, DTYPE_I32, shape->rows, shape->sides);
    fill_matrices(t, &c, (int)random_below(t, 6) % 4);
    pair_randomize(t, &c.b, random_flag(t) ? 0 : 2);
    c.call.a = (struct operand){c.a.device.data, shape->a_type, shape->rows * c.a.host.cols};
    c.call.b = (struct operand){c.b.device.data, DTYPE_I32, 0};
    t->backend->ops->elim->small_rref(t->backend, &c.call);
    pair_download(t, &c.statuses);
    for (int output = 0; output < RREF_UNPACKED_OUTPUTS; output++)
        pair_download(t, &c.outputs[output]);
    for (int64_t problem = 0; problem < c.call.count; problem++)
        check_problem(t, &c, problem);
}

void test_small_rref(struct test *t) {
    test_rounds(t, 300, check_batch);
}
