#include "linalg/real_system.h"

// Each pass covers all places. An even number of steps makes the determinant 1, whatever the transform's.
enum { PASSES = 2 };

static void fill_hartley(struct matrix entries) {
    int64_t width = entries.rows;
    double values[MIXING_WIDTH];
    for (int64_t k = 0; k < width; k++) {
        double angle = 2 * M_PI * (double)k / (double)width;
        values[k] = (cos(angle) + sin(angle)) / sqrt((double)width);
    }
    for (int64_t i = 0; i < width; i++)
        for (int64_t j = 0; j < width; j++)
            ((double *)matrix_row(entries, i))[j * dtype_parts(entries.type)] = values[i * j % width];
}

// A random permutation, which starts again to fill the last step.
static void draw_places(int64_t *places, int64_t order, int64_t count, uint64_t *state) {
    for (int64_t i = 0; i < order; i++) {
        *state = *state * 6364136223846793005U + 1442695040888963407U;
        int64_t other = (int64_t)((uint128)*state * (uint64_t)(i + 1) >> 64);
        places[i] = places[other];
        places[other] = i;
    }
    for (int64_t i = order; i < count; i++)
        places[i] = places[i - order];
}

struct mixing mixing_start(struct backend *backend, enum dtype type, int64_t order) {
    int64_t width = min_size(order, MIXING_WIDTH);
    int64_t per_pass = round_up(order, width);
    struct mixing mixing = {.backend = backend, .transform = backend_matrix(backend, type, width, width)};
    mixing.places = backend_host_alloc(backend, PASSES * per_pass, sizeof *mixing.places);
    struct matrix entries =
        matrix_dense(backend_host_alloc(backend, width * width, dtype_size(type)), type, width, width);
    if (backend_failed(backend))
        return mixing;
    mixing.steps = PASSES * per_pass / width;
    uint64_t state = 1;
    for (int pass = 0; pass < PASSES; pass++)
        draw_places(mixing.places + pass * per_pass, order, per_pass, &state);
    fill_hartley(entries);
    backend_transfer(backend, mixing.transform, entries);
    return mixing;
}

void mix_columns(const struct mixing *mixing, struct matrix m) {
    struct backend *backend = mixing->backend;
    const struct elim_kernels *kernels = backend->ops->elim;
    int64_t width = mixing->transform.rows;
    struct allocation *mark = backend_mark(backend);
    struct matrix before = backend_matrix(backend, m.type, m.rows, width);
    struct matrix after = backend_matrix(backend, m.type, m.rows, width);
    for (int64_t step = 0; step < mixing->steps; step++) {
        const int64_t *places = mixing->places + step * width;
        kernels->select(backend, before, m, (struct selection){.rows = m.rows, .from_cols = places});
        kernels->multiply(backend, PRODUCT_SET, after, before, mixing->transform);
        kernels->select(backend, m, after, (struct selection){.rows = m.rows, .to_cols = places});
    }
    backend_release(backend, mark);
}

void mix_rows(const struct mixing *mixing, struct matrix m, bool transposed) {
    if (mixing->steps == 0)
        return;
    struct backend *backend = mixing->backend;
    const struct elim_kernels *kernels = backend->ops->elim;
    int64_t width = mixing->transform.rows;
    struct allocation *mark = backend_mark(backend);
    struct matrix before = backend_matrix(backend, m.type, width, m.cols);
    struct matrix after = backend_matrix(backend, m.type, width, m.cols);
    for (int64_t step = 0; step < mixing->steps; step++) {
        const int64_t *places = mixing->places + (transposed ? step : mixing->steps - 1 - step) * width;
        kernels->select(backend, before, m, (struct selection){.rows = width, .from_rows = places});
        kernels->multiply(backend, PRODUCT_SET, after, mixing->transform, before);
        kernels->select(backend, m, after, (struct selection){.rows = width, .to_rows = places});
    }
    backend_release(backend, mark);
}
