// The GPU back end's operations. Their contracts are in src/core.
#pragma once

#include "cuda/device.cuh"

struct panel_pivots {
    int64_t *row_of_col; // -1 where a column has no pivot
    uint64_t product;    // of the pivots
};

void *gpu_allocate(backend *backend, int64_t bytes);
void gpu_release(backend *backend, void *memory, int64_t bytes);
void *gpu_allocate_pinned(int64_t bytes);
void gpu_release_pinned(void *memory);
void gpu_transfer(backend *backend, matrix to, matrix from);
bool gpu_upload_aside(void *to, const void *from, int64_t bytes);

// Those of the current stream.
void gpu_free_spares(backend *backend);

void gpu_peak_copy(backend *backend, matrix to, matrix from);
void gpu_peak_int8_product(backend *backend, matrix c, matrix a, matrix b);

extern const array_kernels gpu_array_kernels;
extern const integer_kernels gpu_integer_kernels;

void gpu_select(backend *backend, matrix to, matrix from, selection selection);
void gpu_indicator(backend *backend, matrix m, const int64_t *col_of_row);
void gpu_rescale(backend *backend, matrix to, matrix from, scaling scaling);
void gpu_measure(backend *backend, matrix a, norms host);
void gpu_combine(backend *backend, const combination *sum);
void gpu_steer(backend *backend, matrix vectors, steering steering);
void gpu_reduce(backend *backend, modulus prime, matrix to, matrix from);
void gpu_negate_transposed(backend *backend, modulus prime, matrix to, matrix from);
void gpu_find_nonzero_rows(backend *backend, matrix m, bool *is_nonzero);
void gpu_factor_real_panel(backend *backend, matrix panel, int64_t *row_of_col);
void gpu_factor_modular_panel(backend *backend, modulus prime, matrix panel, panel_pivots *pivots);
// Whether a product takes no arithmetic, in which case this has done it. It paces the others.
bool gpu_multiply_trivially(backend *backend, product product, matrix c, matrix b);
void gpu_multiply(backend *backend, product product, matrix c, matrix a, matrix b);
// An update, if there is a faster way than cuBLAS's for it. Returns whether there was.
bool gpu_update_faster(backend *backend, cublasHandle_t blas, product product, matrix c, matrix a, matrix b);
void gpu_multiply_modular(backend *backend, modulus prime, product product, matrix c, matrix a, matrix b);
void gpu_factor_bit_panel(backend *backend, matrix panel, int64_t *row_of_col);
void gpu_multiply_bits(backend *backend, product product, matrix c, matrix a, matrix b);
void gpu_expand_bits(backend *backend, matrix to, matrix from);
// What the kernels for any entries leave to those for bits.
void gpu_select_bits(backend *backend, matrix to, matrix from, selection selection);
void gpu_indicate_bits(backend *backend, matrix m, const int64_t *col_of_row);
void gpu_reduce_to_bits(backend *backend, matrix to, matrix from);
void gpu_transpose_bits(backend *backend, matrix to, matrix from);
void gpu_solve_triangle(backend *backend, triangle triangle, matrix factors, matrix x);
void gpu_multiply_narrow(backend *backend, product product, matrix c, matrix a, matrix b);
void gpu_solve_narrow(backend *backend, triangle triangle, matrix factors, matrix x);
void gpu_solve_wide(backend *backend, bool lower, matrix factors, matrix x);
int64_t gpu_small_solve_order(dtype type, int64_t count);
void gpu_small_solve(backend *backend, const small_solve_call *call);
bool gpu_small_rref_pays(const backend *backend, const rref_problem *problem, dtype entries, int64_t count);
void gpu_small_rref(backend *backend, const small_rref_call *call);
void gpu_scan(backend *backend, const scan_call *call);
void gpu_polymul(backend *backend, const polymul_call *call);
void gpu_multiply_modulo_primes_32(backend *backend, const polymul_call &call, void *out);
void gpu_multiply_modulo_primes_64(backend *backend, const polymul_call &call, void *out);
void gpu_knapsack_rows(backend *backend, const knapsack_call *call);
void gpu_knapsack_trace(backend *backend, const knapsack_call *call, const knapsack_query *queries,
                        int64_t count, uint8_t *taken);
void gpu_knapsack_table(backend *backend, const knapsack_call *call, uint64_t *table);
void gpu_knapsack_read_off(backend *backend, const uint64_t *profiles, int64_t step, state *states,
                           int64_t count);
int64_t gpu_knapsack_split(backend *backend, const uint64_t *rising, const uint64_t *falling, int64_t cells);
int64_t gpu_knapsack_merge(backend *backend, const state_merge *merge);
state_pair gpu_knapsack_pair(backend *backend, state_list few, state_list many, uint64_t room);
