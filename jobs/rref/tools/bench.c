// Benchmark rows of the kind `rref`. A large matrix's rank and determinant have no cheap test, so each is
// made to have known ones.
#include "core/kernels/byte_products.h"
#include "jobs/common/tools/bench_table.h"
#include "jobs/common/tools/generator_parts.h"
#include "jobs/rref/fields.h"

#include <string.h>

enum {
    DENSE,    // uniform, and far enough from square to have full rank
    LOW_RANK, // half the rank, with scattered pivot columns, dependent rows and zero rows
    BANDED,   // a narrow band, with its rows shuffled
    FACTORED  // square and dense; the determinant vouches for the elimination, so it does without the form
};

enum { HALF_BAND = 32 };
enum {
    STREAM_DIAGONAL = FIRST_SPARE_STREAM,
    STREAM_U,
    STREAM_V,
    STREAM_GROUPS,
    STREAM_MIXES,
    STREAM_PIVOTS,
    STREAM_COLUMNS
};

// Of each group of rows in a low-rank matrix, one is zero, two are dependent, and the rest are drawn afresh.
enum { GROUP = 8, ZERO_ROLE = 0, FIRST_FRESH_ROLE = 3 };

#define P16 65521
#define P31 (((uint64_t)1 << 31) - 1)
#define P61 (((uint64_t)1 << 61) - 1)
#define P64 (UINT64_MAX - 58)

static const struct bench_row rows[] = {
    {"rref-p16-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, DENSE, P16},
    {"rref-p31-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, DENSE, P31},
    {"rref-p61-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U64, DENSE, P61},
    {"rref-gf2-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, DENSE, 2},
    {"rref-lowrank-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, LOW_RANK, P16},
    {"rref-banded-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, BANDED, P16},
    {"rank-p16-2048", LIST_CPU, 1, 2048, 2048, DTYPE_U32, FACTORED, P16},
    {"rref-batch-16x512", LIST_CPU, 16, 512, 640, DTYPE_U32, DENSE, P16},
    {"rref-p16-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, DENSE, P16},
    {"rref-p31-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, DENSE, P31},
    {"rref-p61-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U64, DENSE, P61},
    {"rref-p64-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U64, DENSE, P64},
    {"rref-gf2-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, DENSE, 2},
    {"rref-lowrank-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, LOW_RANK, P16},
    {"rref-banded-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, BANDED, P16},
    {"rref-tall-262144", LIST_GPU, 1, 262144, 2048, DTYPE_U32, DENSE, P16},
    {"rref-wide-262144", LIST_GPU, 1, 2048, 262144, DTYPE_U32, DENSE, P16},
    {"rank-p16-16384", LIST_GPU, 1, 16384, 16384, DTYPE_U32, FACTORED, P16},
    {"rref-batch-64x512", LIST_GPU, 64, 512, 640, DTYPE_U32, DENSE, P16},
    {"rref-p16-65536", LIST_HUGE, 1, 65536, 69632, DTYPE_U32, DENSE, P16},
    {0}};

static int64_t rank_of(const struct bench_row *row) {
    return min_size(row->rows, row->cols) / (row->variant == LOW_RANK ? 2 : 1);
}

static void fill_rank(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    (void)first;
    (void)count;
    *(int64_t *)values = rank_of(&bench_problems_of(instance)->row);
}

static int64_t role_of(const struct gen_instance *instance, int64_t i) {
    return (i + draw_index(instance_seed(instance, STREAM_GROUPS), i / GROUP, GROUP)) % GROUP;
}

// A fresh row from row i's own group or an earlier one.
static int64_t parent_of(const struct gen_instance *instance, int64_t i, int which) {
    int64_t other = draw_index(instance_seed(instance, STREAM_MIXES), 3 * i + which, i / GROUP + 1) * GROUP;
    for (int64_t skip = i % (GROUP - FIRST_FRESH_ROLE);
         role_of(instance, other) < FIRST_FRESH_ROLE || skip > 0; other++)
        skip -= role_of(instance, other) >= FIRST_FRESH_ROLE;
    return other;
}

// The same combination of two earlier columns in every row.
static uint64_t dependent_entry(enum dtype type, const void *line, int64_t col, uint64_t seed,
                                struct modulus p) {
    if (col == 0)
        return 0;
    uint64_t scaled = mod_mul(load_integer(line, type, draw_index(seed, 3 * col, col)),
                              draw_below(seed, 3 * col + 1, p.value), p);
    return mod_add(scaled, load_integer(line, type, draw_index(seed, 3 * col + 2, col)), p);
}

// The columns are cut into as many runs as the rank, and each run has its pivot at a random place. Unlike in
// `gen --rank`, a row seldom depends on its near neighbours, which would cost each panel a second round.
static void fill_low_rank(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct bench_row row = bench_problems_of(instance)->row;
    struct modulus p = modulus_make(row.modulus);
    int64_t rank = rank_of(&row);
    uint64_t seed = instance_seed(instance, RREF_A);
    uint64_t pivots = instance_seed(instance, STREAM_PIVOTS);
    uint64_t columns = instance_seed(instance, STREAM_COLUMNS);
    memset(values, 0, (size_t)(count * dtype_size(row.type)));
    for (int64_t done = 0, i = first / row.cols; done < count; done += row.cols, i++) {
        if (role_of(instance, i) == ZERO_ROLE)
            continue;
        void *line = (char *)values + done * dtype_size(row.type);
        bool is_fresh = role_of(instance, i) >= FIRST_FRESH_ROLE;
        int64_t added = (is_fresh ? i : parent_of(instance, i, 0)) * rank;
        int64_t scaled = parent_of(instance, i, 1) * rank;
        uint64_t weight =
            is_fresh ? 0 : draw_below(instance_seed(instance, STREAM_MIXES), 3 * i + 2, p.value);
        for (int64_t run = 0, col = 0; run < rank; run++) {
            int64_t end = (run + 1) * row.cols / rank;
            int64_t pivot = col + draw_index(pivots, run, end - col);
            uint64_t drawn = mod_add(draw_below(seed, added + run, p.value),
                                     mod_mul(weight, draw_below(seed, scaled + run, p.value), p), p);
            for (; col < end; col++)
                store_integer(line, row.type, col,
                              col == pivot ? drawn : dependent_entry(row.type, line, col, columns, p));
        }
    }
}

static void fill_banded(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const int64_t shuffle = 2654435761; // a prime, so that multiplying by it permutes the rows
    const struct bench_row *row = &bench_problems_of(instance)->row;
    uint64_t seed = instance_seed(instance, RREF_A);
    memset(values, 0, (size_t)(count * dtype_size(row->type)));
    for (int64_t done = 0; done < count; done += row->cols) {
        int64_t middle = (first + done) / row->cols * shuffle % row->rows;
        for (int64_t j = max_size(middle - HALF_BAND, 0); j <= min_size(middle + HALF_BAND, row->cols - 1);
             j++)
            store_integer(values, row->type, done + j, draw_below(seed, first + done + j, row->modulus));
    }
}

static uint64_t diagonal_entry(const struct gen_instance *instance, int64_t i, struct modulus p) {
    return 1 + draw_below(instance_seed(instance, STREAM_DIAGONAL), i, p.value - 1);
}

// L·U, where L is random and lower triangular, and U has ones on its diagonal and u[k]·v[j] above it. Column
// j of the product then needs only a running sum of L[i][k]·u[k].
static void fill_factored(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct bench_row row = bench_problems_of(instance)->row;
    struct modulus p = modulus_make(row.modulus);
    uint64_t l = instance_seed(instance, RREF_A);
    uint64_t u = instance_seed(instance, STREAM_U);
    uint64_t v = instance_seed(instance, STREAM_V);
    for (int64_t done = 0, i = first / row.cols; done < count; done += row.cols, i++) {
        uint64_t sum = 0;
        for (int64_t j = 0; j < row.cols; j++) {
            uint64_t entry = mod_mul(sum, draw_below(v, j, p.value), p);
            if (j <= i) {
                uint64_t lower =
                    j == i ? diagonal_entry(instance, i, p) : draw_below(l, first + done + j, p.value);
                entry = mod_add(entry, lower, p);
                sum = mod_add(sum, mod_mul(lower, draw_below(u, j, p.value), p), p);
            }
            store_integer(values, row.type, done + j, entry);
        }
    }
}

static void fill_det(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    (void)first;
    (void)count;
    const struct bench_row *row = &bench_problems_of(instance)->row;
    struct modulus p = modulus_make(row->modulus);
    uint64_t det = 1;
    for (int64_t i = 0; i < row->rows; i++)
        det = mod_mul(det, diagonal_entry(instance, i, p), p);
    store_integer(values, row->type, 0, det);
}

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    const struct gen_setting settings[] = {
        {"rows", (uint64_t)row->rows}, {"cols", (uint64_t)row->cols}, {"range", row->modulus}, {0}};
    if (!gen_plan(&problems->spec, settings))
        return false;
    struct array_spec *a = &problems->spec.arrays[RREF_A];
    if (row->variant == LOW_RANK) {
        a->fill = fill_low_rank;
    } else if (row->variant == BANDED) {
        a->fill = fill_banded;
    } else if (row->variant == FACTORED) {
        a->fill = fill_factored;
        problems->spec.record.outputs_given = true;
        problems->known[RREF_DET] = (struct array_spec){fill_det, row->type};
    }
    problems->known[RREF_RANK] = (struct array_spec){fill_rank, DTYPE_I64};
    problems->host_outputs = row->count > 1 ? ~0U : ~(1U << RREF_RREF);
    return true;
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    double m = (double)row->rows;
    double n = (double)row->cols;
    double r = (double)rank_of(row);
    double operations =
        r * (2 * m * n - (m + n) * r + 2 * r * r / 3) + (row->variant == FACTORED ? 0 : r * r * (n - r));
    return on_gpu ? (struct bench_work){operations, PEAK_INT8,
                                        byte_product_count(row->modulus, GPU_MODULAR_PANEL)}
                  : (struct bench_work){operations, PEAK_F64, 1};
}

const struct bench_table rref_bench = {rows, describe, work};
