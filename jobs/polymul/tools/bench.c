// Benchmark rows of the kind `polymul`: random factors, whose lengths are a row's `rows` and `cols`.
#include "core/big.h"
#include "core/modular.h"
#include "jobs/common/rings.h"
#include "jobs/common/tools/bench_table.h"
#include "jobs/common/tools/generator_parts.h"
#include "jobs/polymul/fields.h"

enum {
    PLAIN,
    SHARED_B,
    NEGACYCLIC,
    RESIDUE_SYSTEM, // negacyclic too, with 32 primes in turn
    INTEGERS        // with the row's modulus as the coefficients' bits
};

#define NTT_PRIME 998244353
#define P30 1000000007
#define P61 (((uint64_t)1 << 61) - 1)
#define NTT_PRIME_60 1152921504606584833 // 2^60 - 2^18 + 1
#define GOLDILOCKS 18446744069414584321U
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
    {"poly-4096-negacyclic60", LIST_GPU, 8192, 4096, 4096, DTYPE_U64, NEGACYCLIC, NTT_PRIME_60},
    {"poly-65536-negacyclic60", LIST_GPU, 512, 65536, 65536, DTYPE_U64, NEGACYCLIC, NTT_PRIME_60},
    {"poly-65536-rns60", LIST_GPU, 512, 65536, 65536, DTYPE_U64, RESIDUE_SYSTEM, NTT_PRIME_60},
    {"poly-2^20-goldilocks", LIST_GPU, 16, LONG, LONG, DTYPE_U64, PLAIN, GOLDILOCKS},
    {"poly-one-2^20-goldilocks", LIST_CPU, 1, LONG, LONG, DTYPE_U64, PLAIN, GOLDILOCKS},
    {"poly-64x16384-rns60", LIST_CPU, 64, 16384, 16384, DTYPE_U64, RESIDUE_SYSTEM, NTT_PRIME_60},
    {"poly-one-2^20-ntt", LIST_CPU, 1, LONG, LONG, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-one-2^20-p30", LIST_CPU, 1, LONG, LONG, DTYPE_U32, PLAIN, P30},
    {"poly-one-2^20-p61", LIST_CPU, 1, LONG, LONG, DTYPE_U64, PLAIN, P61},
    {"poly-one-2^20-by-256", LIST_CPU, 1, LONG, 256, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-1024x1024-ntt", LIST_CPU, 1024, 1024, 1024, DTYPE_U32, PLAIN, NTT_PRIME},
    {"poly-1024x1024-shared", LIST_CPU, 1024, 1024, 1024, DTYPE_U32, SHARED_B, NTT_PRIME},
    {"poly-4096x256-negacyclic", LIST_CPU, 4096, 256, 256, DTYPE_U32, NEGACYCLIC, 8380417},
    {"poly-integers-100000", LIST_BOTH, 1, 100000, 100000, DTYPE_U64, INTEGERS, 1000},
    {0}};

static struct bench_row shrink(struct bench_row row, int64_t factor) {
    const int64_t least = 256;
    row.rows = max_size(row.rows / factor, min_size(row.rows, least));
    row.cols = max_size(row.cols / factor, min_size(row.cols, least));
    return row;
}

// The primes from the row's down that have the roots.
static void fill_primes(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    (void)first;
    (void)count;
    const uint64_t step = 1 << 17;
    uint64_t prime = bench_problems_of(instance)->row.modulus;
    for (int64_t skipped = instance->problem % 32; skipped > 0; skipped -= is_prime(prime))
        prime -= step;
    *(uint64_t *)values = prime;
}

static void fill_words(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    int64_t bits = (int64_t)bench_problems_of(instance)->row.modulus;
    int64_t words = max_size(dtype_words(words_for_bits(bits)), 1);
    for (int64_t i = 0; i < count * words; i++)
        ((int64_t *)values)[i] =
            (int64_t)draw_word(instance_seed(instance, instance->input), first * words + i) >>
            (i % words + 1 < words ? 0 : words * WORD_BITS - bits - 1);
}

static bool describe(const struct bench_row *row, struct bench_problems *problems) {
    if (row->variant == INTEGERS) {
        problems->spec.record.job.options[POLYMUL_RING] = RING_INTEGERS;
        problems->is_exact = true;
        problems->magnitudes.bits = (int64_t)row->modulus;
        for (int factor = POLYMUL_A; factor <= POLYMUL_B; factor++)
            problems->spec.arrays[factor] =
                (struct array_spec){fill_words,
                                    words_for_bits((int64_t)row->modulus),
                                    {1, {factor == POLYMUL_A ? row->rows : row->cols}}};
        return true;
    }
    problems->spec.is_shared[POLYMUL_B] = row->variant == SHARED_B;
    problems->spec.record.job.options[POLYMUL_WRAP] =
        row->variant >= NEGACYCLIC ? WRAP_NEGACYCLIC : WRAP_NONE;
    uint64_t range = row->variant == RESIDUE_SYSTEM ? row->modulus / 2 : row->modulus;
    if (row->variant == RESIDUE_SYSTEM)
        problems->spec.arrays[POLYMUL_MODULUS] = (struct array_spec){fill_primes, DTYPE_U64};
    const struct gen_setting settings[] = {
        {"la", (uint64_t)row->rows}, {"lb", (uint64_t)row->cols}, {"range", range}, {0}};
    return gen_plan(&problems->spec, settings);
}

const struct bench_table polymul_bench = {rows, describe, .shrink = shrink};
