// Products over GF(p) as exact DGEMMs.
//
// A is cut into limbs A_i of a_bits. With B_i = 2^(i·a_bits)·B mod p, A·B is the sum of the A_i·B_i, so
// the limbs line up along the inner dimension. Each B_i is cut into limbs of b_bits, narrow enough that a
// whole inner product stays below 2^53. That leaves one DGEMM per limb of B, and one reduction per entry.
#include "cpu/kernels.h"

#include <cblas.h>
#include <limits.h>

enum { TILE_ROWS = 128, TILE_COLS = 512, EXACT_BITS = 53 };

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
        if (a_count * limbs.b_count < fewest) {
            fewest = a_count * limbs.b_count;
            best = limbs;
        }
    }
    return best;
}

static double limb(uint64_t residue, int index, int bits) {
    return (double)(int64_t)(residue >> (index * bits) & (((uint64_t)1 << bits) - 1));
}

// To a.rows × depth.
static void split_a(double *to, struct matrix a, struct limbs limbs) {
    for (int64_t row = 0; row < a.rows; row++)
        for (int i = 0; i < limbs.a_count; i++)
            for (int64_t t = 0; t < a.cols; t++)
                *to++ = limb(load_integer(a.data, a.type, row * a.stride + t), i, limbs.a_bits);
}

// Row t of b, into depth × (b_count · b.cols).
static void split_b_row(double *to, struct matrix b, int64_t t, struct limbs limbs, struct modulus prime) {
    for (int64_t col = 0; col < b.cols; col++) {
        uint64_t residue = load_integer(b.data, b.type, t * b.stride + col);
        for (int i = 0; i < limbs.a_count; i++) {
            if (i > 0)
                residue = mod_reduce_wide((uint128)residue << limbs.a_bits, prime);
            for (int j = 0; j < limbs.b_count; j++)
                to[((i * b.rows + t) * limbs.b_count + j) * b.cols + col] = limb(residue, j, limbs.b_bits);
        }
    }
}

static void combine(struct matrix c, const double *sums, struct limbs limbs, struct modulus prime,
                    enum product product) {
    for (int64_t row = 0; row < c.rows; row++, sums += limbs.b_count * c.cols) {
        void *target = matrix_row(c, row);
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
    struct allocation *mark = backend_mark(backend);
    struct limbs limbs = choose_limbs(prime, b.rows);
    int threads = threads_for(backend, size_mul(c.rows * c.cols, limbs.depth) / 8);
    int64_t tile_rows = min_size(TILE_ROWS, ceil_div(c.rows, threads));
    int64_t widest = limbs.b_count * min_size(TILE_COLS, c.cols);
    double *a_limbs = backend_alloc(backend, a.rows * limbs.depth, sizeof(double));
    double *b_limbs = backend_alloc(backend, limbs.depth * widest, sizeof(double));
    double *all_sums = backend_alloc(backend, threads * tile_rows * widest, sizeof(double));
    if (!backend_failed(backend)) {
#pragma omp parallel num_threads(threads)
        {
            double *sums = all_sums + omp_get_thread_num() * tile_rows * widest;
#pragma omp for
            for (int64_t row = 0; row < a.rows; row++)
                split_a(a_limbs + row * limbs.depth, matrix_rows(a, row, 1), limbs);
            for (int64_t col = 0; col < c.cols; col += TILE_COLS) {
                int64_t cols = min_size(TILE_COLS, c.cols - col);
                int width = (int)(limbs.b_count * cols);
#pragma omp for
                for (int64_t t = 0; t < b.rows; t++)
                    split_b_row(b_limbs, matrix_cols(b, col, cols), t, limbs, prime);
#pragma omp for schedule(dynamic)
                for (int64_t row = 0; row < c.rows; row += tile_rows) {
                    int64_t rows = min_size(tile_rows, c.rows - row);
                    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, width, (int)limbs.depth,
                                1, a_limbs + row * limbs.depth, (int)limbs.depth, b_limbs, width, 0, sums,
                                width);
                    combine(matrix_block(c, row, col, rows, cols), sums, limbs, prime, product);
                }
            }
        }
    }
    backend_release(backend, mark);
}
