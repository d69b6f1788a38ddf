// Small systems' LU factors, and solves with them. Each strip of columns is brought up to date with the
// factors left of it, and then pivoted, so that it stays in the cache and most sums stay in registers.
#include "cpu/elim/small_system.h"

// c -= a·b, where `rows` and `cols` are constants.
SHARED_INLINE void subtract_tile(struct lane_matrix c, struct lane_matrix a, struct lane_matrix b, int depth,
                                 int rows, int cols, int parts) {
    struct element sums[STRIP * 2];
#pragma GCC unroll 8
    for (int at = 0; at < rows * cols; at++)
        sums[at] = block_load(c, at / cols, at % cols, parts);
    for (int k = 0; k < depth; k++) {
#pragma GCC unroll 8
        for (int at = 0; at < rows * cols; at++)
            sums[at] = element_less(sums[at], block_load(a, at / cols, k, parts),
                                    block_load(b, k, at % cols, parts), parts);
    }
#pragma GCC unroll 8
    for (int at = 0; at < rows * cols; at++)
        block_store(c, at / cols, at % cols, sums[at], parts);
}

// The columns of c and b lie side by side.
SHARED_INLINE void subtract(struct lane_matrix c, struct lane_matrix a, struct lane_matrix b, int depth,
                            int rows, int cols, int parts) {
    c.across = b.across = parts;
    int i = 0;
    for (; cols == STRIP && i + 2 <= rows; i += 2)
        for (int j = 0; j < STRIP; j += STRIP / parts)
            subtract_tile(block_from(c, i, j), block_from(a, i, 0), block_from(b, 0, j), depth, 2,
                          STRIP / parts, parts);
    for (; i + STRIP <= rows; i += STRIP)
        for (int j = 0; j < cols; j++)
            subtract_tile(block_from(c, i, j), block_from(a, i, 0), block_from(b, 0, j), depth, STRIP, 1,
                          parts);
    for (; i < rows; i++)
        for (int j = 0; j < cols; j++)
            subtract_tile(block_from(c, i, j), block_from(a, i, 0), block_from(b, 0, j), depth, 1, 1, parts);
}

VECTORIZED void small_subtract_product(const struct small_systems *s, struct lane_matrix c,
                                       struct lane_matrix x, int cols) {
    WITH_PARTS(s, subtract, c, s->given, x, s->n, s->n, cols);
}

// A lower trapezoid, whose first `order` rows are a triangle. The others only get their products subtracted.
struct trapezoid {
    struct lane_matrix entries;
    int order, rows;
    bool is_unit;
};

SHARED_INLINE void substitute_typed(struct trapezoid t, struct lane_matrix x, int cols, int parts) {
    for (int first = 0; first < t.rows; first += STRIP) {
        int end = (int)min_size(first + STRIP, t.rows);
        if (first > 0 && t.order > 0)
            subtract(block_from(x, first, 0), block_from(t.entries, first, 0), x,
                     (int)min_size(first, t.order), end - first, cols, parts);
        for (int i = first; i < end && i < t.order; i++) {
            for (int j = 0; j < cols; j++) {
                struct element z = block_load(x, i, j, parts);
                for (int k = first; k < i; k++)
                    z = element_less(z, block_load(t.entries, i, k, parts), block_load(x, k, j, parts),
                                     parts);
                block_store(x, i, j,
                            t.is_unit ? z : element_quotient(z, block_load(t.entries, i, i, parts), parts),
                            parts);
            }
        }
    }
}

VECTORIZED static void substitute(const struct small_systems *s, const struct trapezoid *t,
                                  const struct lane_matrix *x, int cols) {
    if (cols == STRIP)
        WITH_PARTS(s, substitute_typed, *t, *x, STRIP);
    else
        WITH_PARTS(s, substitute_typed, *t, *x, cols);
}

// An upper triangle is a lower one, read from its last entry backwards.
void small_substitute(const struct small_systems *s, int cols, bool transposed, int first_nonzero) {
    int last = s->n - 1;
    int rows = s->n - first_nonzero;
    struct lane_matrix m =
        transposed ? (struct lane_matrix){s->factors.data, s->factors.across, s->factors.down} : s->factors;
    struct lane_matrix x = block_from(s->work, first_nonzero, 0);
    if (s->n == 0)
        return;
    substitute(s, &(struct trapezoid){block_from(m, first_nonzero, first_nonzero), rows, rows, !transposed},
               &x, cols);
    substitute(s, &(struct trapezoid){{block_at(m, last, last), -m.down, -m.across}, s->n, s->n, transposed},
               &(struct lane_matrix){block_at(s->work, last, 0), -s->work.down, s->work.across}, cols);
}

static inline void swap_lane(void *a, void *b, int lane) {
    char held[sizeof(double)];
    size_t offset = (size_t)lane * sizeof held;
    memcpy(held, (char *)a + offset, sizeof held);
    memcpy((char *)a + offset, (char *)b + offset, sizeof held);
    memcpy((char *)b + offset, held, sizeof held);
}

// Returns where the rows were swapped.
SHARED_INLINE integer_lanes swap_in_pivots(struct small_systems *s, int k, int parts) {
    struct lane_matrix m = s->factors;
    int n = s->n;
    integer_lanes best = (integer_lanes){0} + k;
    lanes largest = element_size(block_load(m, k, k, parts), parts);
    for (int i = k + 1; i < n; i++) {
        lanes size = element_size(block_load(m, i, k, parts), parts);
        integer_lanes wins = lanes_exceed(size, largest);
        best = (wins & i) | (~wins & best);
        largest = lanes_select(wins, size, largest);
    }
    for (int lane = 0; lane < LANES; lane++) {
        lanes *row = block_at(m, k, 0);
        lanes *other = block_at(m, (int)best[lane], 0);
        for (int j = 0; j < n * parts; j++)
            swap_lane(row + j, other + j, lane);
        swap_lane(&s->row_at[k], &s->row_at[best[lane]], lane);
        swap_lane(&s->row_exponents[k], &s->row_exponents[best[lane]], lane);
    }
    return best != k;
}

// Of the scaled matrix: sign · fraction · 2^exponent.
struct determinant {
    struct element sign;
    lanes fraction;
    integer_lanes exponent, is_zero;
};

SHARED_INLINE void eliminate_column(struct small_systems *s, int k, int end, struct determinant *det,
                                    int parts) {
    struct lane_matrix m = s->factors;
    integer_lanes is_swapped = swap_in_pivots(s, k, parts);
    struct element pivot = block_load(m, k, k, parts);
    integer_lanes is_zero = element_size(pivot, parts) == 0;
    pivot.re = *block_at(m, k, k) = lanes_select(is_zero, lanes_of(1), pivot.re);
    for (int i = k + 1, n = s->n; i < n; i++) {
        struct element multiplier = element_quotient(block_load(m, i, k, parts), pivot, parts);
        block_store(m, i, k, multiplier, parts);
        for (int j = k + 1; j < end; j++)
            block_store(
                m, i, j,
                element_less(block_load(m, i, j, parts), multiplier, block_load(m, k, j, parts), parts),
                parts);
    }
    det->is_zero |= is_zero;
    det->sign = element_times(element_product(det->sign, element_sign(pivot, parts), parts),
                              lanes_select(is_swapped, lanes_of(-1), lanes_of(1)));
    lanes magnitude = element_magnitude(pivot, parts);
    integer_lanes exponent = lanes_normalizing_exponent(magnitude);
    det->fraction *= lanes_ldexp(magnitude, exponent, !lanes_any((exponent > 1000) | (exponent < -1000)));
    det->exponent -= exponent + s->row_exponents[k] + s->col_exponents[k];
}

SHARED_INLINE void factor(struct small_systems *s, int parts) {
    int n = s->n;
    struct determinant det = {{lanes_of(1)}, lanes_of(1)};
    integer_lanes has_grown = {0};
    for (int i = 0; i < n; i++)
        s->row_at[i] = (integer_lanes){0} + i;
    for (int col = 0; col < n; col += STRIP) {
        int end = (int)min_size(col + STRIP, n);
        struct lane_matrix strip = block_from(s->factors, 0, col);
        if (col > 0)
            substitute(s, &(struct trapezoid){s->factors, col, n, true}, &strip, end - col);
        for (int k = col; k < end; k++)
            eliminate_column(s, k, end, &det, parts);
        for (int i = 0; i < end; i++)
            for (int j = 0; j < end - col; j++)
                has_grown |= element_size(block_load(strip, i, j, parts), parts) > growth_limit(n);
    }
    struct element sign = element_sign(det.sign, parts);
    for (int lane = 0; lane < s->count; lane++) {
        int exponent = normalizing_exponent(det.fraction[lane]) + 1; // so that powers of two are exact
        s->reports[lane] = (struct solve_report){
            .det_sign = det.is_zero[lane] ? 0 : sign.re[lane],
            .det_sign_imag = det.is_zero[lane] || parts == 1 ? 0 : sign.im[lane] + 0.0, // and not -0
            .log_abs_det = log(times_power_of_two(det.fraction[lane], exponent)) +
                           (double)(det.exponent[lane] - exponent) * LOG_OF_TWO,
            .has_grown = has_grown[lane] != 0};
    }
}

VECTORIZED void small_factor(struct small_systems *s) {
    WITH_PARTS(s, factor, s);
}
