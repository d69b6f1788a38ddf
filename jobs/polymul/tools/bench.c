// Benchmark rows of the kind `polymul`: random factors. Each product is checked by its value at random
// points, and by one coefficient that is worked out in full, since a small modulus has few points.
#include "core/kernels/poly_plan.h"
#include "core/modular.h"
#include "jobs/common/tools/bench_case.h"
#include "jobs/polymul/fields.h"
#include "util/draws.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>

enum { PLAIN, SHARED_B, NEGACYCLIC };
enum { POINTS = 2 };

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
    row.count = max_size(row.count / factor, min_size(row.count, 3));
    row.rows = max_size(row.rows / factor, min_size(row.rows, least));
    row.cols = max_size(row.cols / factor, min_size(row.cols, least));
    return row;
}

static void describe(const struct bench_row *row, struct job_record *record) {
    struct bench_row b = {.count = row->variant == SHARED_B ? 1 : row->count, .rows = row->cols};
    record->sources[POLYMUL_A] = bench_source(row, row->type, 1);
    record->sources[POLYMUL_B] = bench_source(&b, row->type, 1);
    record->sources[POLYMUL_MODULUS] =
        (struct source){.present = true, .type = DTYPE_U64, .largest = row->modulus};
    record->job.options[POLYMUL_WRAP] = row->variant == NEGACYCLIC ? WRAP_NEGACYCLIC : WRAP_NONE;
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    (void)row;
    (void)on_gpu;
    return (struct bench_work){0, PEAK_COPY, 1};
}

static inline uint64_t coefficient(const struct bench_row *row, int input, int64_t line) {
    return draw_below(draw_word(0, input), line, row->modulus);
}

static void generate_run(const struct bench_row *row, int input, int64_t first, int64_t count, void *data) {
    for (int64_t i = 0; i < count; i++)
        store_integer(data, input == POLYMUL_MODULUS ? DTYPE_U64 : row->type, i,
                      input == POLYMUL_MODULUS ? row->modulus : coefficient(row, input, first + i));
}

// A factor, made again, or the product in `data`.
struct polynomial {
    const struct bench_row *row;
    int input;
    const void *data;
    int64_t first, length;
};

static inline uint64_t term(const struct polynomial *p, int64_t degree) {
    return p->data ? load_integer(p->data, p->row->type, p->first + degree)
                   : coefficient(p->row, p->input, p->first + degree);
}

// Of BENCH_RUN terms from `first` on, or the modulus itself if one of them is no residue.
static uint64_t evaluate_run(const struct polynomial *p, int64_t first, uint64_t point, struct modulus m) {
    uint64_t value = 0;
    for (int64_t degree = min_size(first + BENCH_RUN, p->length) - 1; degree >= first; degree--) {
        if (term(p, degree) >= m.value)
            return m.value;
        value = mod_add(mod_mul(value, point, m), term(p, degree), m);
    }
    return mod_mul(value, mod_pow(point, (uint64_t)first, m), m);
}

// Likewise.
static uint64_t evaluate(const struct polynomial *p, uint64_t point, struct modulus m, int threads) {
    if (p->length <= BENCH_RUN)
        return evaluate_run(p, 0, point, m);
    uint128 sum = 0;
    bool are_residues = true;
#pragma omp parallel for num_threads(threads) reduction(+ : sum) reduction(&& : are_residues)
    for (int64_t first = 0; first < p->length; first += BENCH_RUN) {
        uint64_t value = evaluate_run(p, first, point, m);
        are_residues = are_residues && value < m.value;
        sum += value;
    }
    return are_residues ? mod_reduce_128(sum, m) : m.value;
}

// Not 0. A negacyclic product has its values only at roots of x^n + 1.
static uint64_t random_point(const struct bench_row *row, uint64_t seed, struct modulus m) {
    for (int64_t attempt = 0;; attempt++) {
        uint64_t point = 1 + draw_below(seed, attempt, m.value - 1);
        if (row->variant != NEGACYCLIC)
            return point;
        point = mod_pow(point, m.value / 2 / (uint64_t)row->rows, m);
        if (mod_pow(point, (uint64_t)row->rows, m) != 1)
            return point;
    }
}

static bool is_product(const struct polynomial *a, const struct polynomial *b, const struct polynomial *c,
                       uint64_t seed, int threads) {
    struct modulus m = modulus_make(c->row->modulus);
    for (int i = 0; i < POINTS; i++) {
        uint64_t point = random_point(c->row, draw_word(seed, i), m);
        if (evaluate(c, point, m, threads) !=
            mod_mul(evaluate(a, point, m, threads), evaluate(b, point, m, threads), m))
            return false;
    }
    int64_t degree = c->row->variant == NEGACYCLIC ? c->length - 1 : draw_index(seed, POINTS, c->length);
    struct product_sum sum = {0};
    for (int64_t i = max_size(0, degree - b->length + 1); i <= min_size(degree, a->length - 1); i++)
        product_sum_add(&sum, term(a, i), term(b, degree - i));
    return term(c, degree) == product_sum_reduce(sum, m);
}

static void verify(struct bench_case *bench) {
    const struct bench_row *row = &bench->row;
    bench_case_require_ok(bench);
    struct matrix found = bench_case_whole_output(bench, POLYMUL_C);
    int64_t count = found.data ? bench->count : 0;
    int64_t length = bench->job.outputs[POLYMUL_C].rows;
    int threads = bench->backend->threads;
    int64_t wrong = INT64_MAX;
#pragma omp parallel for num_threads(count < threads ? 1 : threads) reduction(min : wrong)
    for (int64_t i = 0; i < count; i++) {
        int64_t problem = bench->first + i;
        struct polynomial a = {row, POLYMUL_A, NULL, problem * row->rows, row->rows};
        struct polynomial b = {row, POLYMUL_B, NULL, row->variant == SHARED_B ? 0 : problem * row->cols,
                               row->cols};
        struct polynomial c = {row, POLYMUL_C, found.data, i * length, length};
        if (!is_product(&a, &b, &c, draw_word(1, problem), count < threads ? threads : 1))
            wrong = min_size(wrong, problem);
    }
    if (wrong != INT64_MAX)
        bench_case_fail(bench, strbuf_format("product %" PRId64 " is wrong", wrong));
}

const struct bench_table polymul_bench = {.rows = rows,
                                          .resident_batch_outputs = 1 << POLYMUL_C,
                                          .shrink = shrink,
                                          .describe = describe,
                                          .work = work,
                                          .generate_run = generate_run,
                                          .verify = verify};
