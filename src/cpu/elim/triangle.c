// Triangular solves by halving: solve one half, subtract its product from the other, and solve that.
// Threads share the sides if there are enough, and otherwise each product.
#include "cpu/elim/blas.h"

enum { SIDE_UNIT = 8 };

struct solve {
    struct backend *backend; // spreads the products over its threads; NULL keeps them on the caller's
    struct deadline *deadline;
    enum triangle triangle;
    struct matrix factors, x;
};

static struct matrix unknowns(const struct solve *solve, struct span span) {
    return solve->triangle == TRIANGLE_UPPER_FROM_RIGHT ? matrix_cols(solve->x, span.first, span.count)
                                                        : matrix_rows(solve->x, span.first, span.count);
}

static struct matrix factor_block(const struct solve *solve, struct span rows, struct span cols) {
    return matrix_block(solve->factors, rows.first, cols.first, rows.count, cols.count);
}

static void subtract_solved(const struct solve *solve, struct span solved, struct span rest) {
    bool transposed =
        solve->triangle == TRIANGLE_LOWER_TRANSPOSED || solve->triangle == TRIANGLE_UPPER_TRANSPOSED;
    enum product product = transposed ? PRODUCT_SUBTRACT_TRANSPOSED : PRODUCT_SUBTRACT;
    struct matrix c = unknowns(solve, rest);
    struct matrix a = transposed ? factor_block(solve, solved, rest) : factor_block(solve, rest, solved);
    struct matrix b = unknowns(solve, solved);
    if (solve->triangle == TRIANGLE_UPPER_FROM_RIGHT) {
        a = b;
        b = factor_block(solve, solved, rest);
    }
    if (solve->backend)
        cpu_multiply(solve->backend, product, c, a, b);
    else
        polled_multiply(solve->deadline, product, c, a, b);
}

static void solve_span(const struct solve *solve, struct span span) {
    if (span.count <= CPU_TRIANGLE_LEAF) {
        blas_solve_triangle(solve->triangle, factor_block(solve, span, span), unknowns(solve, span));
        return;
    }
    if (deadline_has_passed(solve->deadline))
        return;
    struct span head = {span.first, round_up(span.count / 2, CPU_TRIANGLE_LEAF / 2)};
    struct span tail = {span.first + head.count, span.count - head.count};
    bool backward = solve->triangle == TRIANGLE_UPPER || solve->triangle == TRIANGLE_LOWER_TRANSPOSED;
    solve_span(solve, backward ? tail : head);
    subtract_solved(solve, backward ? tail : head, backward ? head : tail);
    solve_span(solve, backward ? head : tail);
}

void cpu_solve_triangle(struct backend *backend, enum triangle triangle, struct matrix factors,
                        struct matrix x) {
    if (matrix_is_empty(x) || !blas_accepts(backend, factors) || !blas_accepts(backend, x))
        return;
    bool from_right = triangle == TRIANGLE_UPPER_FROM_RIGHT;
    int64_t sides = from_right ? x.rows : x.cols;
    struct span all = {0, from_right ? x.cols : x.rows};
    int threads = threads_for(backend, product_operations(x, all.count));
    if (sides <= NARROW_COLS ||
        (sides < (int64_t)threads * CPU_SIDES_PER_THREAD && all.count > CPU_WIDE_PANEL)) {
        solve_span(&(struct solve){backend, backend->deadline, triangle, factors, x}, all);
    } else {
#pragma omp parallel num_threads(threads)
        {
            struct span mine = thread_span(sides, SIDE_UNIT);
            struct matrix share =
                from_right ? matrix_rows(x, mine.first, mine.count) : matrix_cols(x, mine.first, mine.count);
            solve_span(&(struct solve){NULL, backend->deadline, triangle, factors, share}, all);
        }
    }
    backend_heed_stop(backend);
}
