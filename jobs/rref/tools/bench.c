// Benchmark rows of the kind `rref`. Most matrices are made to have a known rank or determinant, which is
// faster to check than a certificate.
#include "core/kernels/bits.h"
#include "core/kernels/byte_products.h"
#include "jobs/common/rings.h"
#include "jobs/common/tools/bench_table.h"
#include "jobs/common/tools/generator_parts.h"
#include "jobs/rref/fields.h"

#include <string.h>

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
    {"rref-p16-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, BENCH_DENSE, P16},
    {"rref-p31-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, BENCH_DENSE, P31},
    {"rref-p61-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U64, BENCH_DENSE, P61},
    {"rref-gf2-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, BENCH_DENSE, 2},
    {"rref-lowrank-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, BENCH_LOW_RANK, P16},
    {"rref-banded-2048", LIST_CPU, 1, 2048, 2560, DTYPE_U32, BENCH_BANDED, P16},
    {"rank-p16-2048", LIST_CPU, 1, 2048, 2048, DTYPE_U32, BENCH_FACTORED, P16},
    {"rref-batch-16x512", LIST_CPU, 16, 512, 640, DTYPE_U32, BENCH_DENSE, P16},
    {"rref-bits-4096", LIST_CPU, 1, 4096, 5120, DTYPE_U32, BENCH_PACKED, 2},
    {"rref-bits-10000x72", LIST_CPU, 10000, 72, 144, DTYPE_U32, BENCH_PACKED, 2},
    {"rref-p16-200x129", LIST_CPU, 200, 129, 129, DTYPE_U32, BENCH_SQUARE, P16},
    {"rref-p16-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, BENCH_DENSE, P16},
    {"rref-p31-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, BENCH_DENSE, P31},
    {"rref-p61-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U64, BENCH_DENSE, P61},
    {"rref-p64-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U64, BENCH_DENSE, P64},
    {"rref-gf2-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, BENCH_DENSE, 2},
    {"rref-lowrank-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, BENCH_LOW_RANK, P16},
    {"rref-banded-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, BENCH_BANDED, P16},
    {"rref-tall-262144", LIST_GPU, 1, 262144, 2048, DTYPE_U32, BENCH_DENSE, P16},
    {"rref-wide-262144", LIST_GPU, 1, 2048, 262144, DTYPE_U32, BENCH_DENSE, P16},
    {"rank-p16-16384", LIST_GPU, 1, 16384, 16384, DTYPE_U32, BENCH_FACTORED, P16},
    {"rref-batch-64x512", LIST_GPU, 64, 512, 640, DTYPE_U32, BENCH_DENSE, P16},
    {"rref-bits-16384", LIST_GPU, 1, 16384, 20480, DTYPE_U32, BENCH_PACKED, 2},
    {"rank-bits-131072", LIST_GPU, 1, 131072, 131072, DTYPE_U32, BENCH_PACKED_RANK, 2},
    {"rref-bits-100000x32", LIST_GPU, 100000, 32, 64, DTYPE_U32, BENCH_PACKED, 2},
    {"rref-bits-100000x72", LIST_GPU, 100000, 72, 144, DTYPE_U32, BENCH_PACKED, 2},
    {"rref-p16-100000x32", LIST_GPU, 100000, 32, 64, DTYPE_U32, BENCH_DENSE, P16},
    {"rref-p16-10000x129", LIST_GPU, 10000, 129, 129, DTYPE_U32, BENCH_SQUARE, P16},
    {"rref-p16-2000x256", LIST_GPU, 2000, 256, 256, DTYPE_U32, BENCH_SQUARE, P16},
    {"rref-p61-10000x128", LIST_GPU, 10000, 128, 128, DTYPE_U64, BENCH_SQUARE, P61},
    {"rank-1000-primes", LIST_GPU, 1000, 1000, 1000, DTYPE_U64, BENCH_PRIMES, P31},
    {"det-integers-2000", LIST_GPU, 1, 2000, 2000, DTYPE_U32, BENCH_INTEGER_DET, 256},
    {"solve-rational-2000", LIST_GPU, 1, 2000, 2000, DTYPE_U32, BENCH_INTEGER_SOLVE, 256},
    {"det-integers-1000", LIST_CPU, 1, 1000, 1000, DTYPE_U32, BENCH_INTEGER_DET, 256},
    {"solve-rational-1000", LIST_CPU, 1, 1000, 1000, DTYPE_U32, BENCH_INTEGER_SOLVE, 256},
    {"rref-p16-65536", LIST_HUGE, 1, 65536, 69632, DTYPE_U32, BENCH_DENSE, P16},
    {0}};

static int64_t rank_of(const struct bench_row *row) {
    if (row->variant == BENCH_PACKED_RANK)
        return row->cols / WORD_BITS * WORD_BITS - WORD_BITS;
    return min_size(row->rows, row->cols) / (row->variant == BENCH_LOW_RANK ? 2 : 1);
}

static bool has_form(const struct bench_row *row) {
    return row->variant != BENCH_FACTORED && row->variant != BENCH_PRIMES &&
           row->variant != BENCH_PACKED_RANK;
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

// Whole words are drawn. Those from the rank on are sums of the earlier ones, each turned by its own amount.
static void fill_packed(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct bench_row *row = &bench_problems_of(instance)->row;
    int64_t bytes = ceil_div(row->cols, 8);
    int64_t drawn = row->variant == BENCH_PACKED_RANK ? rank_of(row) / 8 : bytes;
    uint64_t seed = instance_seed(instance, RREF_A);
    for (int64_t done = 0; done < count; done += bytes) {
        uint8_t *line = (uint8_t *)values + done;
        uint64_t sum = 0;
        for (int64_t j = 0; j < bytes; j += 8) {
            uint64_t word = j < drawn ? draw_word(seed, first + done + j) : sum;
            sum = (sum << 1 | sum >> 63) ^ word;
            memcpy(line + j, &word, (size_t)min_size(8, bytes - j));
        }
        line[bytes - 1] &= (uint8_t)~spare_bits(row->cols);
    }
}

// For several primes the factors' entries are small, so that their product is exact.
static uint64_t factor_limit(const struct bench_row *row) {
    return row->variant == BENCH_PRIMES ? 1024 : row->modulus;
}

static uint64_t diagonal_entry(const struct gen_instance *instance, int64_t i) {
    return 1 + draw_below(instance_seed(instance, STREAM_DIAGONAL), i,
                          factor_limit(&bench_problems_of(instance)->row) - 1);
}

static uint64_t prime_of(const struct gen_instance *instance) {
    const int64_t step = 1000; // more than any gap between them
    const struct bench_row *row = &bench_problems_of(instance)->row;
    uint64_t prime = row->modulus - (uint64_t)(row->variant == BENCH_PRIMES ? instance->problem * step : 0);
    while (!is_prime(prime))
        prime--;
    return prime;
}

static void fill_prime(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    (void)first;
    (void)count;
    *(uint64_t *)values = prime_of(instance);
}

// L·U, where L is random and lower triangular, and U has ones on its diagonal and u[k]·v[j] above it. Column
// j of the product then needs only a running sum of L[i][k]·u[k].
static void fill_factored(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct bench_row row = bench_problems_of(instance)->row;
    struct modulus p = modulus_make(row.variant == BENCH_PRIMES ? P64 : row.modulus);
    uint64_t limit = factor_limit(&row);
    uint64_t l = instance_seed(instance, RREF_A);
    uint64_t u = instance_seed(instance, STREAM_U);
    uint64_t v = instance_seed(instance, STREAM_V);
    for (int64_t done = 0, i = first / row.cols; done < count; done += row.cols, i++) {
        uint64_t sum = 0;
        for (int64_t j = 0; j < row.cols; j++) {
            uint64_t entry = mod_mul(sum, draw_below(v, j, limit), p);
            if (j <= i) {
                uint64_t lower =
                    j == i ? diagonal_entry(instance, i) : draw_below(l, first + done + j, limit);
                entry = mod_add(entry, lower, p);
                sum = mod_add(sum, mod_mul(lower, draw_below(u, j, limit), p), p);
            }
            store_integer(values, row.type, done + j, entry);
        }
    }
}

static void fill_det(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    (void)first;
    (void)count;
    const struct bench_row *row = &bench_problems_of(instance)->row;
    struct modulus p = modulus_make(prime_of(instance));
    struct gen_instance of_matrix = {.spec = instance->spec, .seed = draw_word(0, 0)}; // the first problem's
    uint64_t det = 1;
    for (int64_t i = 0; i < row->rows; i++)
        det = mod_mul(det, diagonal_entry(&of_matrix, i), p);
    store_integer(values, instance->spec->record.job.outputs[RREF_DET].type, 0, det);
}

// Centred, as FLINT's random matrices are.
static void fill_signed(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    int64_t range = (int64_t)bench_problems_of(instance)->row.modulus;
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)values)[i] =
            draw_index(instance_seed(instance, instance->input), first + i, range) - range / 2;
}

static bool describe_exact(const struct bench_row *row, struct bench_problems *problems) {
    struct gen_spec *spec = &problems->spec;
    spec->record.job.options[RREF_RING] = RING_INTEGERS;
    spec->arrays[RREF_A] = (struct array_spec){fill_signed, DTYPE_I64, {2, {row->rows, row->cols}}};
    int bits = bit_length(row->modulus - 1);
    problems->is_exact = problems->recomputes = true;
    problems->magnitudes =
        (struct magnitudes){bits, row->rows * (2 * bits - 2 + bit_length((uint64_t)row->rows)) / 2};
    return spec_add_sides(spec, RREF_A, RREF_B, row->variant == BENCH_INTEGER_SOLVE);
}

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    if (row->variant >= BENCH_INTEGER_DET)
        return describe_exact(row, problems);
    struct gen_spec *spec = &problems->spec;
    bool is_packed = row->variant == BENCH_PACKED || row->variant == BENCH_PACKED_RANK;
    const struct gen_setting settings[] = {{"rows", (uint64_t)row->rows},
                                           {"cols", (uint64_t)row->cols},
                                           {"range", row->modulus},
                                           {"storage", is_packed},
                                           {0}};
    if (!gen_plan(spec, settings))
        return false;
    struct array_spec *a = &spec->arrays[is_packed ? RREF_A_BITS : RREF_A];
    if (is_packed) {
        a->fill = fill_packed;
    } else if (row->variant == BENCH_LOW_RANK) {
        a->fill = fill_low_rank;
    } else if (row->variant == BENCH_BANDED) {
        a->fill = fill_banded;
    } else if (row->variant == BENCH_FACTORED || row->variant == BENCH_PRIMES) {
        *a = (struct array_spec){fill_factored, row->type, a->extents};
        spec->is_shared[RREF_A] = true;
        spec->arrays[RREF_MODULUS] = (struct array_spec){fill_prime, DTYPE_U64};
        problems->known[RREF_DET] = (struct array_spec){fill_det, row->modulus >> 32 ? DTYPE_U64 : DTYPE_U32};
    }
    spec->record.outputs_given = !has_form(row);
    problems->recomputes = row->variant == BENCH_SQUARE;
    if (!problems->recomputes)
        problems->known[RREF_RANK] = (struct array_spec){fill_rank, DTYPE_I64};
    problems->host_outputs = row->count > 1 ? 0 : (1U << RREF_RREF) - 1;
    return true;
}

static struct bench_work work(const struct bench_row *row, bool on_gpu) {
    double m = (double)row->rows;
    double n = (double)row->cols;
    double r = (double)rank_of(row);
    double operations = r * (2 * m * n - (m + n) * r + 2 * r * r / 3) + (has_form(row) ? r * r * (n - r) : 0);
    if (row->variant >= BENCH_INTEGER_DET)
        return (struct bench_work){m * n, .unit = "element"};
    if (row->modulus == 2)
        return (struct bench_work){operations, PEAK_BITS, 1};
    return on_gpu ? (struct bench_work){operations, PEAK_INT8,
                                        byte_product_count(row->modulus, GPU_MODULAR_PANEL)}
                  : (struct bench_work){operations, PEAK_F64, 1};
}

const struct bench_table rref_bench = {rows, describe, work};
