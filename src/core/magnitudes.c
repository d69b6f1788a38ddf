#include "core/magnitudes.h"

#include "core/big.h"
#include "core/kernels/integers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A line's logarithm is rounded up to such a fraction, so that every machine lays out the same outputs.
enum { STEPS_PER_BIT = 1024 };

// sum·2^(128·words)
struct square_sum {
    double sum;
    int64_t words;
};

static inline void add_square(struct square_sum *to, struct square_sum term) {
    if (term.words == to->words) {
        to->sum += term.sum;
        return;
    }
    struct square_sum small = term.words < to->words ? term : *to;
    *to = term.words < to->words ? *to : term;
    to->sum += ldexp(small.sum, -2 * WORD_BITS * (int)min_size(to->words - small.words, 16));
}

static int larger_first(const void *left, const void *right) {
    const struct square_sum *a = left;
    const struct square_sum *b = right;
    return (a->words < b->words) - (a->words > b->words);
}

// Of the product of the longest lines, each taken as at least 1. It overwrites them.
static int64_t product_bits(struct square_sum *lines, int64_t count, int64_t taken) {
    for (struct square_sum *line = lines; line < lines + count; line++)
        line->words = STEPS_PER_BIT * line->words * WORD_BITS +
                      (int64_t)ceil(log2(fmax(line->sum, 1)) / 2 * STEPS_PER_BIT);
    if (taken < count)
        qsort(lines, (size_t)count, sizeof *lines, larger_first);
    int64_t steps = 0;
    for (int64_t i = 0; i < taken; i++)
        steps = size_add(steps, lines[i].words);
    return steps / STEPS_PER_BIT + 2; // one is for the sums' rounding
}

static void end_matrix(struct meter *meter) {
    int64_t order = min_size(meter->rows, meter->cols);
    int64_t bits = min_size(product_bits(meter->lines, meter->rows, order),
                            product_bits(meter->lines + meter->rows, meter->cols, order));
    meter->found.minor_bits = max_size(meter->found.minor_bits, bits);
    memset(meter->lines, 0, (size_t)(meter->rows + meter->cols) * sizeof *meter->lines);
    meter->row = 0;
}

bool meter_start(struct meter *meter, int64_t rows, int64_t cols) {
    *meter = (struct meter){{0, 1}, rows, cols};
    if (rows == 0 || cols == 0)
        return true;
    meter->lines = calloc((size_t)size_add(rows, cols), sizeof *meter->lines);
    return meter->lines != NULL;
}

static inline struct square_sum square_of(const void *data, enum dtype type, int64_t index, int64_t words) {
    double top = (double)(int64_t)load_word(data, type, index, words - 1);
    if (words > 1)
        top = top * 0x1p64 + (double)load_word(data, type, index, words - 2);
    return (struct square_sum){top * top, max_size(words - 2, 0)};
}

void meter_add(struct meter *meter, const void *data, enum dtype type, int64_t count) {
    if (type == DTYPE_F64) {
        for (const double *real = data; count-- > 0; real++)
            meter->found.has_fractions |= fabs(*real - trunc(*real)) > 0;
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        bool is_marked =
            dtype_is_words(type) && big_is_marked((const char *)data + i * dtype_size(type), type);
        int64_t words = used_words(data, type, i);
        int64_t top = (int64_t)load_word(data, type, i, words - 1);
        int64_t bits = WORD_BITS * (words - 1) + bit_length((uint64_t)(top ^ top >> 63));
        meter->found.bits = max_size(meter->found.bits, is_marked ? 0 : bits);
        if (!meter->lines)
            continue;
        struct square_sum square = is_marked ? (struct square_sum){0} : square_of(data, type, i, words);
        add_square(&meter->lines[meter->row], square);
        add_square(&meter->lines[meter->rows + meter->col], square);
        if (++meter->col < meter->cols)
            continue;
        meter->col = 0;
        if (++meter->row == meter->rows)
            end_matrix(meter);
    }
}

struct magnitudes meter_end(struct meter *meter) {
    free(meter->lines);
    return meter->found;
}

int64_t largest_bits(const void *data, enum dtype type, int64_t count) {
    struct meter meter = {0};
    meter_add(&meter, data, type, count);
    return meter.found.bits;
}
