#include "jobs/rref/integers/exact.h"

#include <stdlib.h>

void fractions_start(struct fractions *fractions) {
    *fractions = (struct fractions){0};
    mpz_init(fractions->denominator);
}

void fractions_free(struct fractions *fractions) {
    for (int64_t i = 0; i < fractions->sides * fractions->rank; i++)
        mpz_clear(fractions->numerators[i]);
    mpz_clear(fractions->denominator);
    free(fractions->numerators);
    free(fractions->is_outside);
}

bool fractions_reset(struct fractions *fractions, int64_t sides, int64_t rank) {
    fractions_free(fractions);
    fractions_start(fractions);
    mpz_set_ui(fractions->denominator, 1);
    fractions->numerators = calloc((size_t)size_add(size_mul(sides, rank), 1), sizeof(mpz_t));
    fractions->is_outside = calloc((size_t)sides + 1, 1);
    if (!fractions->numerators || !fractions->is_outside)
        return false;
    fractions->sides = sides;
    fractions->rank = rank;
    for (int64_t i = 0; i < sides * rank; i++)
        mpz_init(fractions->numerators[i]);
    return true;
}

void fractions_common_factor(mpz_t factor, const struct fractions *fractions, struct range sides) {
    mpz_set(factor, fractions->denominator);
    for (int64_t i = 0; i < sides.count * fractions->rank && mpz_cmp_ui(factor, 1) > 0; i++)
        mpz_gcd(factor, factor, fractions->numerators[sides.first * fractions->rank + i]);
}

bool exact_start(struct exact_echelon *echelon, const struct exact_problem *problem) {
    *echelon = (struct exact_echelon){.rows = calloc((size_t)problem->a.rows + 1, sizeof(int64_t)),
                                      .cols = calloc((size_t)problem->a.cols + 1, sizeof(int64_t))};
    mpz_init(echelon->det);
    fractions_start(&echelon->free);
    fractions_start(&echelon->x);
    fractions_start(&echelon->inverse);
    return echelon->rows && echelon->cols;
}

void exact_free(struct exact_echelon *echelon) {
    fractions_free(&echelon->free);
    fractions_free(&echelon->x);
    fractions_free(&echelon->inverse);
    mpz_clear(echelon->det);
    free(echelon->rows);
    free(echelon->cols);
}
