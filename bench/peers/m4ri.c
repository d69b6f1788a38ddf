// M4RI's mzd_echelonize to the reduced form, on random matrices that are wider than they are tall.
#include "bench/peers/timing.h"

#include <m4ri/m4ri.h>

struct problems {
    int64_t count;
    mzd_t **given, **a;
};

static void restore(void *context) {
    struct problems *p = context;
    for (int64_t i = 0; i < p->count; i++)
        mzd_copy(p->a[i], p->given[i]);
}

static void run(void *context) {
    struct problems *p = context;
    for (int64_t i = 0; i < p->count; i++)
        require(mzd_echelonize(p->a[i], 1) == p->a[i]->nrows, "a rank is wrong");
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: m4ri ROWS COLS 2 COUNT");
    rci_t rows = (rci_t)strtol(argv[1], NULL, 10);
    rci_t cols = (rci_t)strtol(argv[2], NULL, 10);
    int64_t count = strtoll(argv[4], NULL, 10);
    struct problems p = {count, allocate(count, sizeof(mzd_t *)), allocate(count, sizeof(mzd_t *))};
    for (int64_t i = 0; i < count; i++) {
        p.given[i] = mzd_init(rows, cols);
        p.a[i] = mzd_init(rows, cols);
        for (int64_t k = 0; k < (int64_t)rows * cols; k++)
            mzd_write_bit(p.given[i], (rci_t)(k / cols), (rci_t)(k % cols),
                          (BIT)draw_below(draw_word(1, i), k, 2));
    }
    printf("%g\n", median_seconds(restore, run, &p));
    for (int64_t i = 0; i < count; i++) {
        mzd_free(p.given[i]);
        mzd_free(p.a[i]);
    }
    free((void *)p.given);
    free((void *)p.a);
    return EXIT_SUCCESS;
}
