// Products over GF(p) as exact DGEMMs.
//
// A is cut into limbs A_i of a_bits. With B_i = 2^(i·a_bits)·B mod p, A·B is the sum of the A_i·B_i, so
// the limbs line up along the inner dimension. Each B_i is cut into limbs of b_bits, narrow enough that a
// whole inner product stays below 2^53. That leaves one DGEMM per limb of B, and one reduction per entry.
#include "cpu/elim/blas.h"

#include <limits.h>

enum { TILE_ROWS = 256, TILE_COLS = 512, EXACT_BITS = 53 };

struct limbs {
    int a_count, a_bits, b_count, b_bits;
    int64_t depth; // a_count × the inner dimension
};

static struct limbs choose_limbs(struct modulus prime, int64_t inner) {
    int bits = bit_length(prime.value - 1);
    struct limbs best = {0};
    int fewest = INT_MAX;
    for (int a_count = 1; a_count <= 4; a_count++) {
        struct limbs limbs = {
            .a_count = a_count, .a_bits = (int)ceil_div(bits, a_count), .depth = a_count * inner};
        limbs.b_bits = EXACT_BITS - limbs.a_bits - ceil_log2(limbs.depth);
        if (limbs.b_bits <= 0)
            continue;
        limbs.b_count = (int)ceil_div(bits, limbs.b_bits);
        if (a_count * limbs.b_count <= fewest) { // limbs of A are the cheaper ones: they need no combining
            fewest = a_count * limbs.b_count;
            best = limbs;
        }
    }
    return best;
}

static inline double limb(uint64_t residue, int index, int bits) {
    return (double)(int64_t)(residue >> (index * bits) & (((uint64_t)1 << bits) - 1));
}

// The processor does not see short rows coming that lie far apart. Does nothing past the last row.
SHARED_INLINE void prefetch_row(struct matrix m, int64_t row) {
    for (int64_t byte = 0; row < m.rows && byte < m.cols * dtype_size(m.type); byte += 64)
        __builtin_prefetch((const char *)matrix_row(m, row) + byte);
}

// Vectors convert 32-bit integers, but not 64-bit ones.
VECTORIZED static void cut_limbs(double *restrict to, struct matrix row, int index, int bits) {
    if (row.type == DTYPE_U32 && index * bits < 32) {
        const uint32_t *residues = row.data;
        uint32_t mask = bits < 32 ? (1U << bits) - 1 : UINT32_MAX;
        for (int64_t j = 0; j < row.cols; j++)
            to[j] = residues[j] >> (index * bits) & mask;
        return;
    }
    for (int64_t j = 0; j < row.cols; j++)
        to[j] = limb(load_integer(row.data, row.type, j), index, bits);
}

// One row of a, to `depth` limbs.
static void split_a_row(double *to, struct matrix row, struct limbs limbs) {
    for (int i = 0; i < limbs.a_count; i++)
        cut_limbs(to + i * row.cols, row, i, limbs.a_bits);
}

// Row t of b, into depth × (b_count · b.cols).
static void split_b_row(double *to, struct matrix b, int64_t t, struct limbs limbs, struct modulus prime) {
    uint64_t shifted[TILE_COLS];
    struct matrix row = matrix_rows(b, t, 1);
    for (int i = 0; i < limbs.a_count; i++) {
        for (int j = 0; j < limbs.b_count; j++)
            cut_limbs(to + ((i * b.rows + t) * limbs.b_count + j) * b.cols, row, j, limbs.b_bits);
        for (int64_t col = 0; col < b.cols && i + 1 < limbs.a_count; col++)
            shifted[col] =
                mod_reduce_wide((uint128)load_integer(row.data, row.type, col) << limbs.a_bits, prime);
        row = matrix_dense(shifted, DTYPE_U64, 1, b.cols);
    }
}

// For a prime below 2^31 and a single limb of B. A sum is then at most 2^53 - p, so the multiple of p nearest
// to it is exact.
VECTORIZED static void combine_words(int32_t *restrict c, const double *restrict sums, int64_t count,
                                     int32_t prime, enum product product) {
    const double rounder = 0x1.8p52; // adding it leaves no bits for a fraction
    double inverse = 1.0 / prime;
    for (int64_t j = 0; j < count; j++) {
        double value = product == PRODUCT_SET ? sums[j] : c[j] - sums[j];
        int32_t rest = (int32_t)(value - (value * inverse + rounder - rounder) * prime);
        c[j] = rest + (rest < 0 ? prime : 0);
    }
}

static void combine(struct matrix c, const double *sums, struct limbs limbs, struct modulus prime,
                    enum product product) {
    for (int64_t row = 0; row < c.rows; row++, sums += limbs.b_count * c.cols) {
        void *target = matrix_row(c, row);
        prefetch_row(c, row + 2);
        if (c.type == DTYPE_U32 && prime.value <= INT32_MAX && limbs.b_count == 1) {
            combine_words(target, sums, c.cols, (int32_t)prime.value, product);
            continue;
        }
        for (int64_t col = 0; col < c.cols; col++) {
            uint128 sum = (uint64_t)(int64_t)sums[col];
            for (int j = 1; j < limbs.b_count; j++)
                sum += (uint128)(uint64_t)(int64_t)sums[j * c.cols + col] << (j * limbs.b_bits);
            // The top limb starts below p's top bit, so the sum is below p·2^54.
            uint64_t residue =
                limbs.b_count == 1 ? mod_reduce((uint64_t)sum, prime) : mod_reduce_wide(sum, prime);
            if (product != PRODUCT_SET)
                residue = mod_sub(load_integer(target, c.type, col), residue, prime);
            store_integer(target, c.type, col, residue);
        }
    }
}

void cpu_multiply_modular(struct backend *backend, struct modulus prime, enum product product,
                          struct matrix c, struct matrix a, struct matrix b) {
    if (cpu_multiply_trivially(backend, product, c, b))
        return;
    struct allocation *mark = backend_mark(backend);
    struct limbs limbs = choose_limbs(prime, b.rows);
    int threads = threads_for(backend, size_mul(c.rows * c.cols, limbs.depth) / 8);
    int64_t tile_rows = ceil_div(c.rows, round_up(ceil_div(c.rows, TILE_ROWS), threads));
    int64_t widest = limbs.b_count * min_size(TILE_COLS, c.cols);
    double *a_limbs = backend_alloc(backend, a.rows * limbs.depth, sizeof(double));
    double *b_limbs = backend_alloc(backend, limbs.depth * widest, sizeof(double));
    double *all_sums = backend_alloc(backend, threads * tile_rows * widest, sizeof(double));
    if (!backend_failed(backend)) {
#pragma omp parallel num_threads(threads)
        {
            double *sums = all_sums + omp_get_thread_num() * tile_rows * widest;
            for (struct thread_loop loop = thread_loop(backend, a.rows, limbs.depth); loop_next(&loop);) {
                prefetch_row(a, loop.at + 4);
                split_a_row(a_limbs + loop.at * limbs.depth, matrix_rows(a, loop.at, 1), limbs);
            }
            for (int64_t col = 0; col < c.cols; col += TILE_COLS) {
                int64_t cols = min_size(TILE_COLS, c.cols - col);
                int64_t width = limbs.b_count * cols;
                for (struct thread_loop loop = thread_loop(backend, b.rows, width); loop_next(&loop);)
                    split_b_row(b_limbs, matrix_cols(b, col, cols), loop.at, limbs, prime);
#pragma omp barrier
#pragma omp for schedule(dynamic)
                for (int64_t row = 0; row < c.rows; row += tile_rows) {
                    int64_t rows = min_size(tile_rows, c.rows - row);
                    if (deadline_has_passed(backend->deadline)) // and the limbs may be missing
                        continue;
                    blas_multiply(PRODUCT_SET, matrix_dense(sums, DTYPE_F64, rows, width),
                                  matrix_dense(a_limbs + row * limbs.depth, DTYPE_F64, rows, limbs.depth),
                                  matrix_dense(b_limbs, DTYPE_F64, limbs.depth, width));
                    combine(matrix_block(c, row, col, rows, cols), sums, limbs, prime, product);
                }
            }
        }
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}
