// The 1-norms of small systems' inverses, scaled and as given: from the inverse itself, or by the searches
// of src/linalg/condition.c where that would cost more than the solve.
#include "cpu/elim/small_system.h"

enum { SCALED, GIVEN, STARTS = STRIP / 2 };

// With these and the columns' exponents, the scaled matrix's inverse becomes the given one's.
SHARED_INLINE integer_lanes row_weight(const struct small_systems *s, int i) {
    return s->row_exponents[i] - s->norm_exponent;
}

SHARED_INLINE void measure_inverse(const struct small_systems *s, lanes norms[2], int parts) {
    for (int first = 0; first < s->n; first += STRIP) {
        int cols = (int)min_size(STRIP, s->n - first);
        for (int i = 0; i < s->n; i++)
            for (int j = 0; j < STRIP; j++)
                block_store(s->work, i, j, (struct element){lanes_of(i == first + j)}, parts);
        small_substitute(s, cols, false, first);
        for (int j = 0; j < cols; j++) {
            lanes sums[2] = {0};
            for (int i = 0; i < s->n; i++) {
                lanes magnitude = element_magnitude(block_load(s->work, i, j, parts), parts);
                sums[SCALED] += magnitude;
                sums[GIVEN] +=
                    lanes_ldexp(magnitude, s->col_exponents[i] + row_weight(s, first + j), s->is_moderate);
            }
            norms[SCALED] = lanes_max(norms[SCALED], sums[SCALED]);
            norms[GIVEN] = lanes_max(norms[GIVEN], sums[GIVEN]);
        }
    }
}

// After a plain pass: returns the vector's 1-norm, and leaves its conjugated signs.
SHARED_INLINE lanes take_signs(const struct small_systems *s, int v, int parts) {
    lanes sum = {0};
    for (int i = 0; i < s->n; i++) {
        integer_lanes weight = v < STARTS ? (integer_lanes){0} : s->col_exponents[i];
        struct element z = block_load(s->work, i, v, parts);
        sum += lanes_ldexp(element_magnitude(z, parts), weight, s->is_moderate);
        z = small_ldexp(s, element_sign(z, parts), weight);
        block_store(s->work, i, v, (struct element){z.re, -z.im}, parts);
    }
    return sum;
}

// After a transposed pass: returns its largest entry, and leaves the unit vector there.
SHARED_INLINE lanes take_peak(const struct small_systems *s, int v, int parts) {
    lanes largest = {0};
    integer_lanes peak = {0};
    for (int i = 0; i < s->n; i++) {
        lanes magnitude = element_magnitude(block_load(s->work, i, v, parts), parts);
        magnitude = v < STARTS ? magnitude : lanes_ldexp(magnitude, row_weight(s, i), s->is_moderate);
        integer_lanes wins = lanes_exceed(magnitude, largest);
        peak = (wins & i) | (~wins & peak);
        largest = lanes_select(wins, magnitude, largest);
    }
    for (int i = 0; i < s->n; i++) {
        lanes one = v < STARTS ? lanes_of(1) : lanes_ldexp(lanes_of(1), row_weight(s, i), s->is_moderate);
        block_store(s->work, i, v, (struct element){lanes_select(peak == i, one, lanes_of(0))}, parts);
    }
    return largest;
}

SHARED_INLINE void estimate(const struct small_systems *s, lanes norms[2], int parts) {
    for (int i = 0; i < s->n; i++) {
        for (int v = 0; v < STARTS; v++) {
            struct element start = {lanes_of(condition_start(v, i, s->n))};
            block_store(s->work, i, v, start, parts);
            block_store(s->work, i, STARTS + v, small_ldexp(s, start, row_weight(s, i)), parts);
        }
    }
    integer_lanes goes_on = ~(integer_lanes){0};
    for (int pass = 0; pass < CONDITION_PASSES && lanes_any(goes_on); pass++) {
        bool transposed = pass % 2 != 0;
        integer_lanes grew = {0};
        small_substitute(s, STRIP, transposed, 0);
        for (int v = 0; v < STRIP; v++) {
            lanes bound = transposed ? take_peak(s, v, parts) : take_signs(s, v, parts);
            bound = lanes_select(goes_on, bound, lanes_of(0));
            grew |= bound > CONDITION_GROWTH * norms[v / STARTS];
            norms[v / STARTS] = lanes_max(norms[v / STARTS], bound);
        }
        goes_on = transposed ? goes_on : grew;
    }
}

VECTORIZED void small_find_condition(struct small_systems *s) {
    lanes norms[2] = {0};
    if (s->n <= EXACT_CONDITION_ORDER)
        WITH_PARTS(s, measure_inverse, s, norms);
    else
        WITH_PARTS(s, estimate, s, norms);
    for (int lane = 0; lane < s->count; lane++) {
        s->reports[lane].scaled_rcond = reciprocal_condition(s->scaled_col_norm[lane], norms[SCALED][lane]);
        s->reports[lane].rcond = reciprocal_condition(s->col_norm[lane], norms[GIVEN][lane]);
    }
}
