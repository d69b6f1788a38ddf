// Items whose numbers have fractions.
#include "io/text/formats.h"

#include "util/sizes.h"

#include <inttypes.h>

static bool shift_point(int64_t *number, int places) {
    bool overflows = false;
    while (places-- > 0)
        overflows |= __builtin_mul_overflow(*number, 10, number);
    return !overflows;
}

static bool scale_weights(struct items *items, int least_decimals, const struct text *file) {
    struct number_store *weights = &items->weights;
    int most = least_decimals;
    for (int64_t i = 0; i < weights->count; i++)
        most = (int)max_size(most, number_store_decimals(weights, i));
    for (int64_t i = 0; i < items->count; i++)
        most = (int)max_size(most, items->instances[i].decimals);
    bool fits = shift_point(&items->weight_scale, most);
    for (int64_t i = 0; i < weights->count; i++)
        fits &= shift_point(&weights->numbers[i].integer, most - number_store_decimals(weights, i));
    for (int64_t i = 0; i < items->count; i++)
        fits &= shift_point(&items->instances[i].capacity, most - items->instances[i].decimals);
    return fits || text_error(file,
                              "has weights or capacities with %d decimals, and some reach 2^63 when all are "
                              "scaled to integers; round them",
                              most);
}

static bool make_values_real(struct number_store *values, const struct text *file) {
    for (int64_t i = 0; i < values->count; i++) {
        union number *number = &values->numbers[i];
        if (number_store_decimals(values, i) == IS_FLOAT)
            continue;
        if ((int128)(double)number->integer != number->integer)
            return text_error(file, "has values with fractions, and float64 would round the value %" PRId64,
                              number->integer);
        number->real = (double)number->integer;
    }
    values->type = DTYPE_F64;
    return true;
}

bool items_resolve_decimals(struct items *items, int least_decimals, const struct text *text) {
    struct text file = *text;
    file.line = 0;
    bool has_fractions = false;
    for (int64_t i = 0; i < items->values.count; i++)
        has_fractions |= number_store_decimals(&items->values, i) == IS_FLOAT;
    return scale_weights(items, least_decimals, &file) &&
           (!has_fractions || make_values_real(&items->values, &file));
}
