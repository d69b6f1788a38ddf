// Small systems, LANES at a time on each thread: their right-hand sides, which are rounded to the working
// type before they are checked and refined.
#include "cpu/elim/small_system.h"

enum { STRIPS = 4 }; // of scratch: `work`, and those of the sides

// A strip of columns of b, or of the identity, and of their solution.
struct side_strip {
    struct lane_matrix b, x, residual;
    enum dtype type;
    void *output;
    int64_t width, first;
    int cols;
    double enough; // an error that needs no refining
};

// x += A⁻¹·residual
SHARED_INLINE void correct(const struct small_systems *s, const struct side_strip *sides, int parts) {
    for (int i = 0; i < s->n; i++) {
        const lanes *rows[LANES];
        for (int lane = 0; lane < LANES; lane++)
            rows[lane] = block_at(sides->residual, (int)s->row_at[i][lane], 0);
        for (int j = 0; j < sides->cols * parts; j++)
            block_at(s->work, i, 0)[j] =
                lanes_ldexp((lanes){rows[0][j][0], rows[1][j][1], rows[2][j][2], rows[3][j][3]},
                            s->row_exponents[i], s->is_moderate);
    }
    small_substitute(s, sides->cols, false, 0);
    for (int i = 0; i < s->n; i++) {
        for (int j = 0; j < sides->cols * parts; j++) {
            lanes sum = block_at(sides->x, i, 0)[j] +
                        lanes_ldexp(block_at(s->work, i, 0)[j], s->col_exponents[i], s->is_moderate);
            if (dtype_of_part(sides->type) == DTYPE_F32)
                sum = lanes_in_single(sum);
            block_at(sides->x, i, 0)[j] = sum;
        }
    }
}

SHARED_INLINE lanes column_norm(const struct small_systems *s, struct lane_matrix m, int j, int parts) {
    lanes largest = {0};
    for (int i = 0; i < s->n; i++)
        largest = lanes_max(largest, element_magnitude(block_load(m, i, j, parts), parts));
    return largest;
}

SHARED_INLINE void write_column(const struct small_systems *s, const struct side_strip *sides, int j,
                                int lane, int parts) {
    int64_t at = (s->problems[lane] * s->n * sides->width + sides->first + j) * parts;
    for (int i = 0; i < s->n; i++, at += sides->width * parts)
        for (int part = 0; part < parts; part++)
            store_real(sides->output, dtype_of_part(sides->type), at + part,
                       block_at(sides->x, i, j)[part][lane]);
}

// Writes each solution whenever it improves, and raises `errors` to the last ones'.
SHARED_INLINE void solve_strip(const struct small_systems *s, const struct side_strip *sides,
                               double errors[LANES], int parts) {
    size_t strip_bytes = (size_t)(s->n * sides->b.down) * sizeof(lanes);
    struct refinement refinements[STRIP][LANES];
    bool is_open[STRIP][LANES];
    memset(sides->x.data, 0, strip_bytes);
    memcpy(sides->residual.data, sides->b.data, strip_bytes);
    for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
        correct(s, sides, parts);
        memcpy(sides->residual.data, sides->b.data, strip_bytes);
        small_subtract_product(s, sides->residual, sides->x, sides->cols);
        goes_on = false;
        for (int j = 0; j < sides->cols; j++) {
            lanes residual_norm = column_norm(s, sides->residual, j, parts);
            lanes x_norm = column_norm(s, sides->x, j, parts);
            lanes b_norm = column_norm(s, sides->b, j, parts);
            for (int lane = 0; lane < s->count; lane++) {
                if (!is_first && !is_open[j][lane])
                    continue;
                struct refinement *refinement = &refinements[j][lane];
                struct scaled_norm norm = {s->row_norm[lane], (int)s->norm_exponent[lane]};
                double error = backward_error(residual_norm[lane], norm, x_norm[lane], b_norm[lane]);
                if (is_first)
                    *refinement = (struct refinement){sides->type, s->n, sides->enough, .error = error};
                if (is_first || refinement_accepts(refinement, error))
                    write_column(s, sides, j, lane, parts);
                goes_on |= is_open[j][lane] =
                    !solve_is_singular(s->reports[lane]) && refinement_continues(refinement);
                if (!is_open[j][lane])
                    errors[lane] = max_or_nan(errors[lane], refinement->error);
            }
        }
    }
}

// Without b, it finds the inverse.
VECTORIZED static void solve_sides(struct small_systems *s, struct side_strip sides,
                                   const struct operand *b) {
    double errors[LANES] = {0};
    for (; sides.first < sides.width; sides.first += STRIP) {
        sides.cols = (int)min_size(STRIP, sides.width - sides.first);
        if (b)
            small_load(s, sides.b, *b, sides.width, sides.first, sides.cols);
        for (int i = 0; i < s->n && !b; i++)
            for (int j = 0; j < sides.cols; j++)
                block_store(sides.b, i, j, (struct element){lanes_of(i == sides.first + j)}, s->parts);
        WITH_PARTS(s, solve_strip, s, &sides, errors);
    }
    struct matrix all = matrix_dense(sides.output, sides.type, 0, sides.width);
    for (int lane = 0; lane < s->count; lane++) {
        *(b ? &s->reports[lane].backward_error : &s->reports[lane].inverse_error) = errors[lane];
        if (solve_is_singular(s->reports[lane]))
            matrix_blank(matrix_rows(all, s->problems[lane] * s->n, s->n));
    }
}

static void solve_some(struct small_systems *s, const struct small_solve_call *call, int64_t first) {
    enum dtype type = call->a.type;
    s->count = (int)min_size(LANES, call->count - first);
    for (int lane = 0; lane < LANES; lane++)
        s->problems[lane] = first + min_size(lane, s->count - 1);
    small_load(s, s->given, call->a, s->n, 0, s->n);
    small_scale(s);
    small_factor(s);
    small_find_condition(s);
    struct lane_matrix b = block_from(s->work, s->n, 0);
    struct lane_matrix x = block_from(b, s->n, 0);
    struct lane_matrix residual = block_from(x, s->n, 0);
    if (call->x)
        solve_sides(s,
                    (struct side_strip){b, x, residual, type, call->x, call->sides, .enough = call->enough},
                    &call->b);
    if (call->inverse)
        solve_sides(s,
                    (struct side_strip){b, x, residual, type, call->inverse, s->n,
                                        .enough = promised_error(type, s->n)},
                    NULL);
    for (int lane = 0; lane < s->count; lane++)
        solve_conclude_or_defer(s->reports[lane], type, s->n, call->scalars, first + lane);
}

int64_t cpu_small_solve_order(enum dtype type, int64_t count) {
    (void)type;
    return count < CPU_LANES_COUNT ? CPU_LANES_ORDER / 2 : CPU_LANES_ORDER;
}

void cpu_small_solve(struct backend *backend, const struct small_solve_call *call) {
    struct allocation *mark = backend_mark(backend);
    int n = (int)call->order;
    int parts = dtype_parts(call->a.type);
    int64_t groups = ceil_div(call->count, LANES);
    int64_t each = (call->order * n + 16) * (n + call->sides) * parts * parts;
    int threads = (int)min_size(threads_for(backend, call->count * each), groups);
    ptrdiff_t stride =
        (ptrdiff_t)(n | 1) * parts; // a power of two would crowd a column into a few cache sets
    ptrdiff_t strip_stride = (ptrdiff_t)STRIP * parts;
    int64_t of_thread = round_up(n * (2 * stride + STRIPS * strip_stride), 2); // in whole cache lines
    lanes *scratch = backend_alloc(backend, of_thread * threads, sizeof *scratch);
    if (scratch) {
#pragma omp parallel num_threads(threads)
        {
            struct small_systems s; // too large to clear for one tiny system
            s.n = n;
            s.parts = parts;
            s.given = (struct lane_matrix){scratch + of_thread * omp_get_thread_num(), stride, parts};
            s.factors = block_from(s.given, n, 0);
            s.work = (struct lane_matrix){block_at(s.factors, n, 0), strip_stride, parts};
            for (struct thread_loop loop = thread_loop(backend, groups, LANES * each + 400);
                 loop_next(&loop);)
                solve_some(&s, call, loop.at * LANES);
        }
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}
