// Loads small systems into lanes, and scales them by powers of two.
#include "cpu/elim/small_system.h"

SHARED_INLINE void load_typed(const struct small_systems *s, struct lane_matrix to, struct operand from,
                              int64_t width, int64_t first, int count, enum dtype part) {
    int64_t starts[LANES];
    for (int lane = 0; lane < LANES; lane++)
        starts[lane] = (s->problems[lane] * from.step + first) * s->parts;
    for (int i = 0; i < s->n; i++) {
        lanes *row = block_at(to, i, 0);
        for (int64_t j = 0, at = i * width * s->parts; j < (int64_t)count * s->parts; j++, at++)
            row[j] = (lanes){
                load_real(from.data, part, starts[0] + at), load_real(from.data, part, starts[1] + at),
                load_real(from.data, part, starts[2] + at), load_real(from.data, part, starts[3] + at)};
    }
}

VECTORIZED void small_load(const struct small_systems *s, struct lane_matrix to, struct operand from,
                           int64_t width, int64_t first, int count) {
    if (dtype_of_part(from.type) == DTYPE_F32)
        load_typed(s, to, from, width, first, count, DTYPE_F32);
    else
        load_typed(s, to, from, width, first, count, DTYPE_F64);
}

// The magnitudes of complex entries stay in `factors`, since roots are slow.
SHARED_INLINE void measure_rows(struct small_systems *s, int parts) {
    lanes top = {0};
    integer_lanes is_far = {0};
    for (int i = 0; i < s->n; i++) {
        lanes largest = {0};
        for (int j = 0; j < s->n; j++) {
            lanes magnitude = element_magnitude(block_load(s->given, i, j, parts), parts);
            largest = lanes_max(largest, magnitude);
            if (parts == 2)
                *block_at(s->factors, i, j) = magnitude;
        }
        integer_lanes exponent = s->row_exponents[i] = lanes_normalizing_exponent(largest);
        is_far |= (exponent >= DBL_MAX_EXP - COLUMN_BIAS) | (exponent <= COLUMN_BIAS - DBL_MAX_EXP);
        top = lanes_max(top, largest);
    }
    s->norm_exponent = lanes_normalizing_exponent(top);
    s->is_moderate = !lanes_any(is_far);
}

SHARED_INLINE void measure_columns(struct small_systems *s, int parts) {
    int n = s->n;
    bool is_moderate = s->is_moderate;
    struct lane_matrix entries = parts == 1 ? s->given : s->factors;
    lanes largest[CPU_LANES_ORDER], sums[CPU_LANES_ORDER], scaled_sums[CPU_LANES_ORDER];
    for (int j = 0; j < n; j++)
        largest[j] = sums[j] = scaled_sums[j] = lanes_of(0);
    s->row_norm = s->col_norm = s->scaled_col_norm = lanes_of(0);
    for (int i = 0; i < n; i++) {
        integer_lanes exponent = s->row_exponents[i] + COLUMN_BIAS;
        lanes row_sum = {0};
        for (int j = 0; j < n; j++) {
            lanes magnitude = lanes_abs(*block_at(entries, i, j));
            lanes plain = lanes_ldexp(magnitude, s->norm_exponent, is_moderate);
            lanes scaled = lanes_ldexp(magnitude, exponent, is_moderate);
            largest[j] = lanes_max(largest[j], scaled);
            scaled_sums[j] += scaled;
            sums[j] += plain;
            row_sum += plain;
        }
        s->row_norm = lanes_max(s->row_norm, row_sum);
    }
    for (int j = 0; j < n; j++) {
        integer_lanes exponent = lanes_normalizing_exponent(largest[j]);
        s->col_exponents[j] = exponent + COLUMN_BIAS;
        s->is_moderate &= !lanes_any(s->col_exponents[j] >= DBL_MAX_EXP / 2);
        s->col_norm = lanes_max(s->col_norm, sums[j]);
        s->scaled_col_norm =
            lanes_max(s->scaled_col_norm, lanes_ldexp(scaled_sums[j], exponent, s->is_moderate));
    }
}

SHARED_INLINE void scale(struct small_systems *s, int parts) {
    measure_rows(s, parts);
    measure_columns(s, parts);
    for (int i = 0; i < s->n; i++)
        for (int j = 0; j < s->n; j++)
            block_store(
                s->factors, i, j,
                small_ldexp(s, block_load(s->given, i, j, parts), s->row_exponents[i] + s->col_exponents[j]),
                parts);
}

VECTORIZED void small_scale(struct small_systems *s) {
    WITH_PARTS(s, scale, s);
}
