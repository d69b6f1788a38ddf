// FLINT's nmod_mat_rref, on a random matrix that is wider than it is tall.
#include "bench/peers/timing.h"

#include <flint/nmod_mat.h>
#include <omp.h>

struct problem {
    nmod_mat_t given, a;
};

static void restore(void *context) {
    struct problem *p = context;
    nmod_mat_set(p->a, p->given);
}

static void run(void *context) {
    struct problem *p = context;
    require(nmod_mat_rref(p->a) == nmod_mat_nrows(p->a), "the rank is wrong");
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: flint ROWS COLS PRIME 1");
    int64_t rows = strtoll(argv[1], NULL, 10);
    int64_t cols = strtoll(argv[2], NULL, 10);
    uint64_t prime = strtoull(argv[3], NULL, 10);
    flint_set_num_threads(omp_get_max_threads());
    struct problem p;
    nmod_mat_init(p.given, rows, cols, prime);
    nmod_mat_init(p.a, rows, cols, prime);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++)
            nmod_mat_entry(p.given, i, j) = draw_below(1, i * cols + j, prime);
    printf("%g\n", median_seconds(restore, run, &p));
    nmod_mat_clear(p.given);
    nmod_mat_clear(p.a);
    return EXIT_SUCCESS;
}
