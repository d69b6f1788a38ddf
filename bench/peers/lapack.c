// dgesv or sgesv, on a matrix that is column-major already.
#include "bench/peers/random_system.h"

void dgesv_(const int *n, const int *sides, void *a, const int *lda, int *pivots, void *b, const int *ldb,
            int *info);
void sgesv_(const int *n, const int *sides, void *a, const int *lda, int *pivots, void *b, const int *ldb,
            int *info);

struct problem {
    struct random_system system;
    char *given, *a, *b;
    int *pivots;
};

static void restore(void *context) {
    const struct problem *p = context;
    memcpy(p->a, p->given, system_column_bytes(p->system) * (size_t)(p->system.order + 1));
}

static void run(void *context) {
    const struct problem *p = context;
    const int n = (int)p->system.order;
    const int sides = 1;
    int info = 0;
    (p->system.type == DTYPE_F32 ? sgesv_ : dgesv_)(&n, &sides, p->a, &n, p->pivots, p->b, &n, &info);
    require(info == 0, "gesv failed");
}

int main(int argc, char **argv) {
    struct problem p = {system_from_arguments(argc, argv)};
    int64_t n = p.system.order;
    p.given = allocate(n + 1, system_column_bytes(p.system));
    p.a = allocate(n + 1, system_column_bytes(p.system));
    p.b = p.a + (size_t)n * system_column_bytes(p.system);
    p.pivots = allocate(n, sizeof *p.pivots);
    system_fill(p.system, 0, n + 1, p.given);
    double seconds = median_seconds(restore, run, &p);
    system_check(p.system, p.b);
    printf("%g\n", seconds);
    free(p.given);
    free(p.a);
    free(p.pivots);
    return EXIT_SUCCESS;
}
