// Benchmark rows of the kind `solve`: uniform random matrices.
#include "jobs/common/tools/bench_table.h"
#include "jobs/solve/fields.h"

enum { ONE_SIDE, INVERSE };

static const struct bench_row rows[] = {{"solve-f64-1024", LIST_BOTH, 1, 1024, 1024, DTYPE_F64},
                                        {"solve-f32-1024", LIST_BOTH, 1, 1024, 1024, DTYPE_F32},
                                        {"solve-f64-4096", LIST_BOTH, 1, 4096, 4096, DTYPE_F64},
                                        {"solve-f64-16384", LIST_GPU, 1, 16384, 16384, DTYPE_F64},
                                        {"solve-f64-32768", LIST_GPU, 1, 32768, 32768, DTYPE_F64},
                                        {"solve-f64-65536", LIST_HUGE, 1, 65536, 65536, DTYPE_F64},
                                        {"inverse-f64-2048", LIST_CPU, 1, 2048, 2048, DTYPE_F64, INVERSE},
                                        {"inverse-f64-16384", LIST_GPU, 1, 16384, 16384, DTYPE_F64, INVERSE},
                                        {"batch-f64-100000x8", LIST_CPU, 100000, 8, 8, DTYPE_F64},
                                        {"batch-f64-10000x32", LIST_CPU, 10000, 32, 32, DTYPE_F64},
                                        {"batch-f64-1000x128", LIST_CPU, 1000, 128, 128, DTYPE_F64},
                                        {"batch-f64-64x512", LIST_CPU, 64, 512, 512, DTYPE_F64},
                                        {"batch-f64-1000000x8", LIST_GPU, 1000000, 8, 8, DTYPE_F64},
                                        {"batch-f64-100000x32", LIST_GPU, 100000, 32, 32, DTYPE_F64},
                                        {"batch-f64-10000x128", LIST_GPU, 10000, 128, 128, DTYPE_F64},
                                        {"batch-f64-2000x256", LIST_GPU, 2000, 256, 256, DTYPE_F64},
                                        {"batch-f64-500x512", LIST_GPU, 500, 512, 512, DTYPE_F64},
                                        {"batch-f64-64x1024", LIST_GPU, 64, 1024, 1024, DTYPE_F64},
                                        {"batch-f64-16x2000", LIST_GPU, 16, 2000, 2000, DTYPE_F64},
                                        {0}};

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    if (row->type == DTYPE_F32) // by whose standards a random matrix can be so
        problems->allowed_status = STATUS_ILL_CONDITIONED;
    if (row->count == 1)
        problems->host_outputs = ~(1U << SOLVE_X | 1U << SOLVE_INVERSE);
    const struct gen_setting settings[] = {
        {"n", (uint64_t)row->rows}, {"nrhs", row->variant == ONE_SIDE}, {"dtype", row->type}, {0}};
    return gen_plan(&problems->spec, settings);
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    (void)on_gpu;
    double n = (double)row->rows;
    return (struct bench_work){2 * n * n * (row->variant == INVERSE ? n : n / 3 + 1),
                               row->type == DTYPE_F32 ? PEAK_F32 : PEAK_F64, 1};
}

const struct bench_table solve_bench = {rows, describe, work};
