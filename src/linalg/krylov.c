#include "linalg/krylov.h"

// So many cost about what the cheaper factors have saved. The first may show no progress.
enum { MOST_STEPS = 16, IDLE_STEPS = 3 };

// A pair is a row of reals: this rank's part of S·z, and then all of z. The residual S·y - b and y form one
// too, so that one product updates both.
struct krylov {
    const struct real_system *system;
    struct matrix pairs; // the residual's, and then each step's
    struct matrix coefficients;
    struct matrix local, placed, solved, unscaled;
    double *norms;
    double squares[MOST_STEPS]; // of the steps' first parts
};

int64_t krylov_bytes(enum dtype type, int64_t order, int64_t cols) {
    return size_mul(size_mul(order, cols), (2 * MOST_STEPS + 6) * dtype_size(type));
}

static struct matrix product_of(const struct krylov *k, int pair) {
    return matrix_dense(matrix_row(k->pairs, pair), k->unscaled.type, k->local.rows, k->local.cols);
}

static struct matrix direction_of(const struct krylov *k, int pair) {
    struct matrix product = product_of(k, pair);
    return matrix_dense(matrix_row(product, product.rows), product.type, k->solved.rows, product.cols);
}

// The products of one pair's first part with those of pairs 1 to `count`.
static void find_dots(const struct krylov *k, int pair, int count, double *dots) {
    const struct elimination *e = &k->system->e;
    int64_t length = k->local.rows * k->local.cols * dtype_parts(k->local.type);
    struct matrix found = matrix_dense(k->coefficients.data, DTYPE_F64, count, 1);
    e->kernels->multiply(e->backend, PRODUCT_SET, found, matrix_block(k->pairs, 1, 0, count, length),
                         matrix_dense(matrix_row(k->pairs, pair), DTYPE_F64, length, 1));
    backend_transfer(e->backend, matrix_dense(dots, DTYPE_F64, count, 1), found);
    comm_sum(e->group->comm, dots, count);
}

static void subtract_pairs(const struct krylov *k, int from, int count, double *multiples) {
    const struct elimination *e = &k->system->e;
    struct matrix row = matrix_cols(k->coefficients, 0, count);
    backend_transfer(e->backend, row, matrix_dense(multiples, DTYPE_F64, 1, count));
    e->kernels->multiply(e->backend, PRODUCT_SUBTRACT, matrix_rows(k->pairs, from, 1), row,
                         matrix_rows(k->pairs, 1, count));
}

// Makes the newest pair orthogonal to the others, and then the residual to all: rounding leaves a little of
// the older ones in it, which no later one could remove.
static void minimize_residual(struct krylov *k, int count) {
    double dots[MOST_STEPS] = {0};
    find_dots(k, count, count, dots);
    k->squares[count - 1] = dots[count - 1];
    for (int i = 0; i < count - 1; i++) {
        k->squares[count - 1] -= dots[i] * dots[i] / k->squares[i];
        dots[i] /= k->squares[i];
    }
    subtract_pairs(k, count, count - 1, dots);
    find_dots(k, 0, count, dots);
    for (int i = 0; i < count; i++)
        dots[i] /= k->squares[i];
    // A good first solution can leave a residual as large as b. The least one would make the next step a
    // repeat.
    dots[0] = count == 1 ? 1 : dots[0];
    subtract_pairs(k, 0, count, dots);
}

static void find_direction(const struct krylov *k, int pair) {
    const struct real_system *system = k->system;
    const struct elimination *e = &system->e;
    struct matrix product = product_of(k, pair);
    struct matrix direction = direction_of(k, pair);
    e->kernels->rescale(e->backend, k->local, product_of(k, 0), (struct scaling){0});
    e->kernels->select(e->backend, k->placed, k->local,
                       (struct selection){.rows = k->local.rows, .to_rows = e->position_of});
    real_system_solve(system, k->placed, k->solved);
    e->kernels->rescale(e->backend, direction, k->solved, (struct scaling){0});
    e->kernels->rescale(e->backend, k->unscaled, direction, (struct scaling){.rows = system->col_exponents});
    e->kernels->multiply(e->backend, PRODUCT_SET, product, system->given, k->unscaled);
    e->kernels->rescale(e->backend, product, product, (struct scaling){.rows = system->local_row_exponents});
}

// The largest ‖r‖ / (‖S‖·‖y‖) of a column, the same on every rank.
static double scaled_error(const struct krylov *k) {
    const struct elimination *e = &k->system->e;
    int64_t cols = k->local.cols;
    double *norms = k->norms;
    e->kernels->measure(e->backend, product_of(k, 0),
                        (struct norms){.of_columns = true, .largest = norms, .sums = norms + 2 * cols});
    e->kernels->measure(
        e->backend, direction_of(k, 0),
        (struct norms){.of_columns = true, .largest = norms + cols, .sums = norms + 2 * cols});
    e->backend->ops->finish(e->backend);
    comm_max(e->group->comm, norms, 2 * cols);
    double error = 0;
    for (int64_t j = 0; j < cols; j++)
        error =
            max_or_nan(error, norms[j] == 0 ? 0 : norms[j] / norms[cols + j] / k->system->scaled_col_norm);
    comm_max(e->group->comm, &error, 1);
    return error;
}

// An even pace, from what single precision gives at worst.
static bool is_on_schedule(double error, double goal, int step) {
    const double start = 0x1p-15;
    double share = (double)(step - IDLE_STEPS) / (MOST_STEPS - IDLE_STEPS);
    return step < IDLE_STEPS || error <= start * pow(goal / start, share);
}

bool krylov_solve(const struct real_system *system, struct matrix b, struct matrix y, struct matrix rough) {
    const struct elimination *e = &system->e;
    struct backend *backend = e->backend;
    struct allocation *mark = backend_mark(backend);
    struct krylov k = {system};
    k.pairs =
        backend_matrix(backend, DTYPE_F64, MOST_STEPS + 1, (b.rows + y.rows) * b.cols * dtype_parts(b.type));
    k.coefficients = backend_matrix(backend, DTYPE_F64, 1, MOST_STEPS);
    k.local = backend_matrix(backend, e->field.type, b.rows, b.cols);
    k.placed = backend_matrix(backend, e->field.type, b.rows, b.cols);
    k.solved = backend_matrix(backend, e->field.type, y.rows, y.cols);
    k.unscaled = backend_matrix(backend, y.type, y.rows, y.cols);
    k.norms = backend_host_alloc(backend, 3 * b.cols, sizeof(double));
    bool goes_on = group_agree(e->group);
    if (goes_on) {
        e->kernels->indicator(backend, matrix_rows(k.pairs, 0, 2), NULL);
        backend_copy(backend, product_of(&k, 1), b);
        subtract_pairs(&k, 0, 1, &(double){1});
    }
    double goal = krylov_error(y.rows);
    double error = 1;
    for (int step = 1; goes_on; step++) {
        find_direction(&k, step);
        minimize_residual(&k, step);
        error = scaled_error(&k);
        goes_on =
            group_agree(e->group) && error > goal && is_on_schedule(error, goal, step) && step < MOST_STEPS;
    }
    bool is_solved = error <= goal && !backend_failed(backend);
    if (is_solved) {
        backend_copy(backend, y, direction_of(&k, 0));
        backend_copy(backend, rough, direction_of(&k, 1));
    }
    backend_release(backend, mark);
    return is_solved;
}
