// FLINT's nmod_poly_mul, COUNT times over on the same random factors.
#include "bench/peers/timing.h"

#include <flint/nmod_poly.h>
#include <omp.h>

struct problem {
    nmod_poly_t a, b, c;
    int64_t count;
};

static void restore(void *context) {
    struct problem *p = context;
    nmod_poly_zero(p->c);
}

static void run(void *context) {
    struct problem *p = context;
    for (int64_t i = 0; i < p->count; i++)
        nmod_poly_mul(p->c, p->a, p->b);
}

static void randomize(nmod_poly_t factor, int64_t length, uint64_t m, uint64_t seed) {
    nmod_poly_init(factor, m);
    for (int64_t i = length - 1; i >= 0; i--)
        nmod_poly_set_coeff_ui(factor, i, draw_below(seed, i, m));
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: flint_poly LENGTH LENGTH MODULUS COUNT");
    uint64_t m = strtoull(argv[3], NULL, 10);
    flint_set_num_threads(omp_get_max_threads());
    struct problem p = {.count = strtoll(argv[4], NULL, 10)};
    randomize(p.a, strtoll(argv[1], NULL, 10), m, 1);
    randomize(p.b, strtoll(argv[2], NULL, 10), m, 2);
    nmod_poly_init(p.c, m);
    double seconds = median_seconds(restore, run, &p);
    uint64_t point = draw_below(3, 0, m);
    uint128 expected = (uint128)nmod_poly_evaluate_nmod(p.a, point) * nmod_poly_evaluate_nmod(p.b, point);
    require(nmod_poly_evaluate_nmod(p.c, point) == expected % m, "the product is wrong");
    printf("%g\n", seconds);
    nmod_poly_clear(p.a);
    nmod_poly_clear(p.b);
    nmod_poly_clear(p.c);
    return EXIT_SUCCESS;
}
