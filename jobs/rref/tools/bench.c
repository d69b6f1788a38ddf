// Benchmark rows of the kind `rref`.
#include "core/kernels/byte_products.h"
#include "jobs/common/tools/tools.h"
#include "jobs/rref/fields.h"
#include "jobs/rref/tools/bench_matrices.h"

#define P16 65521
#define P31 (((uint64_t)1 << 31) - 1)
#define P61 (((uint64_t)1 << 61) - 1)
#define P64 (UINT64_MAX - 58)

static const struct bench_row rows[] = {
    {"rref-p16-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, PATTERN_DENSE, P16},
    {"rref-p31-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, PATTERN_DENSE, P31},
    {"rref-p61-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U64, PATTERN_DENSE, P61},
    {"rref-gf2-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, PATTERN_DENSE, 2},
    {"rref-lowrank-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, PATTERN_LOW_RANK, P16},
    {"rref-banded-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, PATTERN_BANDED, P16},
    {"rank-p16-2048", LIST_CPU, 1, 2048, 2048, DTYPE_U32, PATTERN_FACTORED, P16},
    {"rref-batch-16x512", LIST_CPU, 16, 512, 640, DTYPE_U32, PATTERN_DENSE, P16},
    {"rref-p16-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, PATTERN_DENSE, P16},
    {"rref-p31-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, PATTERN_DENSE, P31},
    {"rref-p61-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U64, PATTERN_DENSE, P61},
    {"rref-p64-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U64, PATTERN_DENSE, P64},
    {"rref-gf2-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, PATTERN_DENSE, 2},
    {"rref-lowrank-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, PATTERN_LOW_RANK, P16},
    {"rref-banded-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, PATTERN_BANDED, P16},
    {"rref-tall-262144", LIST_GPU, 1, 262144, 2048, DTYPE_U32, PATTERN_DENSE, P16},
    {"rref-wide-262144", LIST_GPU, 1, 2048, 262144, DTYPE_U32, PATTERN_DENSE, P16},
    {"rank-p16-16384", LIST_GPU, 1, 16384, 16384, DTYPE_U32, PATTERN_FACTORED, P16},
    {"rref-batch-64x512", LIST_GPU, 64, 512, 640, DTYPE_U32, PATTERN_DENSE, P16},
    {"rref-p16-65536", LIST_HUGE, 1, 65536, 69632, DTYPE_U32, PATTERN_DENSE, P16},
    {0}};

// The determinant vouches for the elimination, so these rows can do without the form.
static bool is_rank_only(const struct bench_row *row) {
    return row->variant == PATTERN_FACTORED;
}

static void describe(const struct bench_row *row, struct job_record *record) {
    record->sources[RREF_A] = bench_source(row, row->type, 2);
    record->sources[RREF_MODULUS] =
        (struct source){.present = true, .type = DTYPE_U64, .largest = row->modulus};
    record->outputs_given = is_rank_only(row);
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    double m = (double)row->rows;
    double n = (double)row->cols;
    double r = (double)residue_matrix_rank(row);
    double operations =
        r * (2 * m * n - (m + n) * r + 2 * r * r / 3) + (is_rank_only(row) ? 0 : r * r * (n - r));
    return on_gpu ? (struct bench_work){operations, PEAK_INT8,
                                        byte_product_count(row->modulus, GPU_MODULAR_PANEL)}
                  : (struct bench_work){operations, PEAK_F64, 1};
}

static void generate(const struct bench_row *row, int input, int64_t line, void *data) {
    if (input == RREF_MODULUS)
        store_integer(data, DTYPE_U64, 0, row->modulus);
    else
        residue_matrix_line(row, line, data);
}

const struct bench_table rref_bench = {.rows = rows,
                                       .resident_outputs = {[RREF_RREF] = true},
                                       .describe = describe,
                                       .work = work,
                                       .generate = generate,
                                       .verify = rref_check};
