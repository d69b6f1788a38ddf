// Benchmark rows of the kind `solve`: uniform random matrices.
#include "jobs/common/tools/bench_table.h"
#include "jobs/solve/fields.h"
#include "jobs/solve/tools/inputs.h"

enum { SYSTEMS, INVERSE, SHARED_MATRIX, MIXED };

// `inner` is the number of right-hand sides, if that is not 1.

static const struct bench_row rows[] = {
    {"solve-f64-1024", LIST_BOTH, 1, 1024, 1024, DTYPE_F64},
    {"solve-f32-1024", LIST_BOTH, 1, 1024, 1024, DTYPE_F32},
    {"solve-f64-4096", LIST_BOTH, 1, 4096, 4096, DTYPE_F64},
    {"solve-f64-16384", LIST_GPU, 1, 16384, 16384, DTYPE_F64},
    {"solve-f64-32768", LIST_GPU, 1, 32768, 32768, DTYPE_F64},
    {"solve-f64-65536", LIST_HUGE, 1, 65536, 65536, DTYPE_F64},
    {"solve-f32-32768", LIST_GPU, 1, 32768, 32768, DTYPE_F32},
    {"mixed-f64-4096", LIST_CPU, 1, 4096, 4096, DTYPE_F64, MIXED},
    {"mixed-f64-16384", LIST_GPU, 1, 16384, 16384, DTYPE_F64, MIXED},
    {"mixed-f64-32768", LIST_GPU, 1, 32768, 32768, DTYPE_F64, MIXED},
    {"inverse-f64-2048", LIST_CPU, 1, 2048, 2048, DTYPE_F64, INVERSE},
    {"inverse-f64-16384", LIST_GPU, 1, 16384, 16384, DTYPE_F64, INVERSE},
    {"batch-f64-100000x8", LIST_CPU, 100000, 8, 8, DTYPE_F64},
    {"batch-f64-10000x32", LIST_CPU, 10000, 32, 32, DTYPE_F64},
    {"batch-f64-1000x128", LIST_CPU, 1000, 128, 128, DTYPE_F64},
    {"batch-f64-64x512", LIST_CPU, 64, 512, 512, DTYPE_F64},
    {"batch-f64-1000000x8", LIST_GPU, 1000000, 8, 8, DTYPE_F64},
    {"batch-f64-100000x32", LIST_GPU, 100000, 32, 32, DTYPE_F64},
    {"batch-f64-30000x64", LIST_GPU, 30000, 64, 64, DTYPE_F64},
    {"batch-f64-10000x128", LIST_GPU, 10000, 128, 128, DTYPE_F64},
    {"batch-f64-2000x256", LIST_GPU, 2000, 256, 256, DTYPE_F64},
    {"batch-f64-500x512", LIST_GPU, 500, 512, 512, DTYPE_F64},
    {"batch-f64-64x1024", LIST_GPU, 64, 1024, 1024, DTYPE_F64},
    {"batch-f64-16x2000", LIST_GPU, 16, 2000, 2000, DTYPE_F64},
    {"shared-f64-500x500", LIST_CPU, 500, 500, 500, DTYPE_F64, SHARED_MATRIX},
    {"shared-f64-2000x2000", LIST_GPU, 2000, 2000, 2000, DTYPE_F64, SHARED_MATRIX},
    {"sides-f64-50x200", LIST_CPU, 50, 200, 200, DTYPE_F64, .inner = 200},
    {"sides-f64-1000x200", LIST_GPU, 1000, 200, 200, DTYPE_F64, .inner = 200},
    {"complex-c128-1024", LIST_BOTH, 1, 1024, 1024, DTYPE_C128},
    {"complex-c128-4096", LIST_GPU, 1, 4096, 4096, DTYPE_C128},
    {"complex-c128-16384", LIST_GPU, 1, 16384, 16384, DTYPE_C128},
    {"batch-c128-10000x32", LIST_CPU, 10000, 32, 32, DTYPE_C128},
    {"batch-c128-1000000x8", LIST_GPU, 1000000, 8, 8, DTYPE_C128},
    {"batch-c128-100000x32", LIST_GPU, 100000, 32, 32, DTYPE_C128},
    {"batch-c128-10000x128", LIST_GPU, 10000, 128, 128, DTYPE_C128},
    {"batch-c128-500x512", LIST_GPU, 500, 512, 512, DTYPE_C128},
    {0}};

static int64_t sides_of(const struct bench_row *row) {
    return row->variant == INVERSE ? 0 : max_size(row->inner, 1);
}

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    if (row->type == DTYPE_F32) // by whose standards a random matrix can be so
        problems->allowed_status = STATUS_ILL_CONDITIONED;
    if (row->count == 1)
        problems->host_outputs = ~(1U << SOLVE_X | 1U << SOLVE_INVERSE);
    problems->spec.is_shared[SOLVE_A] = row->variant == SHARED_MATRIX;
    problems->spec.record.job.options[SOLVE_PRECISION] =
        row->variant == MIXED ? PRECISION_MIXED : PRECISION_FULL;
    uint64_t type = 0;
    while (solve_types[type] != row->type)
        type++;
    const struct gen_setting settings[] = {
        {"n", (uint64_t)row->rows}, {"nrhs", (uint64_t)sides_of(row)}, {"dtype", type}, {0}};
    return gen_plan(&problems->spec, settings);
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    (void)on_gpu;
    double n = (double)row->rows;
    double factoring =
        row->variant == INVERSE ? n : n / 3 / (row->variant == SHARED_MATRIX ? (double)row->count : 1);
    double operations = 2.0 * real_multiplications(row->type); // each with its addition
    return (struct bench_work){operations * n * n * (factoring + (double)sides_of(row)),
                               row->type == DTYPE_F32 ? PEAK_F32 : PEAK_F64, 1};
}

const struct bench_table solve_bench = {rows, describe, work};
