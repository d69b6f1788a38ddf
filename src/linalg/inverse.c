// The inverse in one piece, on a rank that holds the whole matrix: S⁻¹ = U⁻¹·L⁻¹·P. With the unit vectors in
// pivot order, L⁻¹ is triangular, which saves a third of the work.
#include "linalg/real_system.h"

static void invert_lower(const struct elimination *e, struct matrix work) {
    for (int64_t i = 0; i < e->rows; i++)
        e->indices[i] = i;
    e->kernels->indicator(e->backend, work, e->indices);
    int64_t step = clamp_size(round_up(e->rows / 8, ROW_BLOCK), CPU_PANEL, INVERSE_STEP);
    for (int64_t first = 0; first < e->rows; first += step) {
        int64_t rows = min_size(step, e->rows - first);
        int64_t end = first + rows;
        backend_heed_stop(e->backend);
        struct matrix solved = matrix_block(work, first, 0, rows, end);
        e->kernels->solve_triangle(e->backend, TRIANGLE_LOWER, matrix_block(e->a, first, first, rows, rows),
                                   solved);
        elimination_multiply(e, PRODUCT_SUBTRACT, matrix_block(work, end, 0, e->rows - end, end),
                             matrix_block(e->a, end, first, e->rows - end, rows), solved);
    }
}

bool real_system_can_invert(const struct real_system *system) {
    const struct elimination *e = &system->e;
    return elimination_holds_factors(e) && system->mixing.steps == 0 &&
           backend_has_room(e->backend, size_add(size_mul(2, matrix_bytes(e->a)), SIDE_BLOCK_BYTES));
}

struct matrix real_system_invert(const struct real_system *system) {
    const struct elimination *e = &system->e;
    struct matrix inverse = backend_matrix(e->backend, e->a.type, e->rows, e->rows);
    struct allocation *mark = backend_mark(e->backend);
    struct matrix work = backend_matrix(e->backend, e->a.type, e->rows, e->rows);
    if (!backend_failed(e->backend)) {
        invert_lower(e, work);
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER, e->a, work);
        e->kernels->select(e->backend, inverse, work,
                           (struct selection){.rows = e->rows, .from_cols = e->position_of});
        e->kernels->rescale(e->backend, inverse, inverse,
                            (struct scaling){.rows = system->col_exponents, .cols = system->row_exponents});
    }
    backend_release(e->backend, mark);
    return inverse;
}
