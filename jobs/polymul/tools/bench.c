// Benchmark rows of the kind `polymul`: random factors, whose lengths are a row's `rows` and `cols`.
#include "jobs/common/tools/bench_table.h"
#include "jobs/polymul/fields.h"

enum { PLAIN, SHARED_B, NEGACYCLIC };

#define NTT_PRIME 998244353
#define P30 1000000007
#define P61 (((uint64_t)1 << 61) - 1)
#define LONG ((int64_t)1 << 20)

static const struct bench_row rows[] = {
    {"poly-1024-ntt", LIST_GPU, 16384, 1024, 1024, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-1024-103", LIST_GPU, 16384, 1024, 1024, DTYPE_U32, PLAIN, 103},
    {"poly-1024-p30", LIST_GPU, 16384, 1024, 1024, DTYPE_U32, PLAIN, P30},
    {"poly-1024-p61", LIST_GPU, 16384, 1024, 1024, DTYPE_U64, PLAIN, P61},
    {"poly-2^20-ntt", LIST_GPU, 16, LONG, LONG, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-2^20-p30", LIST_GPU, 16, LONG, LONG, DTYPE_U32, PLAIN, P30},
    {"poly-2^20-p61", LIST_GPU, 16, LONG, LONG, DTYPE_U64, PLAIN, P61},
    {"poly-2^20-shared", LIST_GPU, 16, LONG, LONG, DTYPE_U32, SHARED_B, NTT_PRIME},
    {"poly-2^26-ntt", LIST_GPU, 1, 64 * LONG, 64 * LONG, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-2^26-m64", LIST_GPU, 1, 64 * LONG, 64 * LONG, DTYPE_U64, PLAIN, UINT64_MAX},
    {"poly-2^26-by-256", LIST_GPU, 1, 64 * LONG, 256, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-256-negacyclic", LIST_GPU, 131072, 256, 256, DTYPE_U32, NEGACYCLIC, 8380417},
    {"poly-one-2^20-ntt", LIST_CPU, 1, LONG, LONG, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-one-2^20-p30", LIST_CPU, 1, LONG, LONG, DTYPE_U32, PLAIN, P30},
    {"poly-one-2^20-p61", LIST_CPU, 1, LONG, LONG, DTYPE_U64, PLAIN, P61},
    {"poly-one-2^20-by-256", LIST_CPU, 1, LONG, 256, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-1024x1024-ntt", LIST_CPU, 1024, 1024, 1024, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-1024x1024-shared", LIST_CPU, 1024, 1024, 1024, DTYPE_U32, SHARED_B, NTT_PRIME},
    {"poly-4096x256-negacyclic", LIST_CPU, 4096, 256, 256, DTYPE_U32, NEGACYCLIC, 8380417},
    {0}};

static struct bench_row shrink(struct bench_row row, int64_t factor) {
    const int64_t least = 256;
    row.rows = max_size(row.rows / factor, min_size(row.rows, least));
    row.cols = max_size(row.cols / factor, min_size(row.cols, least));
    return row;
}

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    problems->spec.is_shared[POLYMUL_B] = row->variant == SHARED_B;
    problems->spec.record.job.options[POLYMUL_WRAP] =
        row->variant == NEGACYCLIC ? WRAP_NEGACYCLIC : WRAP_NONE;
    const struct gen_setting settings[] = {
        {"la", (uint64_t)row->rows}, {"lb", (uint64_t)row->cols}, {"range", row->modulus}, {0}};
    return gen_plan(&problems->spec, settings);
}

const struct bench_table polymul_bench = {rows, describe, .shrink = shrink};
