// The CPU back end's kernels. Their contracts are in src/core/kernels.
#pragma once

#include "core/backend.h"
#include "core/cutoffs.h"

#include <omp.h>

// Waking threads costs more than a little work does. It is all of them or one, because libgomp ends the
// threads that a smaller team leaves out, and has to create them again for the next large one.
static inline int threads_for(const struct backend *backend, int64_t operations) {
    return operations < CPU_THREADED_OPERATIONS ? 1 : backend->threads;
}

struct span {
    int64_t first, count;
};

// One of `parts` nearly equal runs of `total` items, cut at multiples of `unit`. It may be empty.
static inline struct span span_of_part(int64_t total, int64_t unit, int part, int parts) {
    int64_t units = ceil_div(total, unit);
    int64_t first = min_size(units * part / parts * unit, total);
    return (struct span){first, min_size(units * (part + 1) / parts * unit, total) - first};
}

static inline struct span thread_span(int64_t total, int64_t unit) {
    return span_of_part(total, unit, omp_get_thread_num(), omp_get_num_threads());
}

// The calling thread's span of some items, for as long as the deadline stands:
//     for (struct thread_loop loop = thread_loop(backend, count, nanoseconds); loop_next(&loop);)
//     use(loop.at);
// backend_heed_stop must follow the parallel region, as it must wherever threads poll.
struct thread_loop {
    int64_t at, end, nanoseconds; // for each item
    struct deadline *deadline;
};

static inline struct thread_loop thread_loop(const struct backend *backend, int64_t total,
                                             int64_t nanoseconds) {
    struct span own = thread_span(total, 1);
    return (struct thread_loop){own.first - 1, own.first + own.count, nanoseconds, backend->deadline};
}

static inline bool loop_next(struct thread_loop *loop) {
    return ++loop->at < loop->end && !deadline_poll(loop->deadline, loop->at, loop->nanoseconds);
}

// As memcpy, or memset to 0 if `from` is NULL, until the deadline.
void cpu_fill(struct deadline *deadline, void *to, const void *from, int64_t bytes);

void cpu_select(struct backend *backend, struct matrix to, struct matrix from, struct selection selection);
void cpu_indicator(struct backend *backend, struct matrix m, const int64_t *col_of_row);
void cpu_rescale(struct backend *backend, struct matrix to, struct matrix from, struct scaling scaling);
void cpu_measure(struct backend *backend, struct matrix a, struct norms norms);
void cpu_combine(struct backend *backend, const struct combination *sum);
void cpu_steer(struct backend *backend, struct matrix vectors, struct steering steering);
void cpu_reduce(struct backend *backend, struct modulus prime, struct matrix to, struct matrix from);
void cpu_negate_transposed(struct backend *backend, struct modulus prime, struct matrix to,
                           struct matrix from);
void cpu_find_nonzero_rows(struct backend *backend, struct matrix m, bool *is_nonzero);
void cpu_multiply(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                  struct matrix b);
void cpu_solve_triangle(struct backend *backend, enum triangle triangle, struct matrix factors,
                        struct matrix x);
int64_t cpu_small_solve_order(enum dtype type, int64_t count);
void cpu_small_solve(struct backend *backend, const struct small_solve_call *call);
bool cpu_small_rref_pays(const struct backend *backend, const struct rref_problem *problem,
                         enum dtype entries, int64_t count);
void cpu_small_rref(struct backend *backend, const struct small_rref_call *call);
void cpu_scan(struct backend *backend, const struct scan_call *call);
void cpu_polymul(struct backend *backend, const struct polymul_call *call);
void cpu_multiply_modulo_primes_32(struct backend *backend, const struct polymul_call *call, void *out);
void cpu_multiply_modulo_primes_64(struct backend *backend, const struct polymul_call *call, void *out);
void cpu_knapsack_rows(struct backend *backend, const struct knapsack_call *call);
void cpu_knapsack_trace(struct backend *backend, const struct knapsack_call *call,
                        const struct knapsack_query *queries, int64_t count, uint8_t *taken);
void cpu_knapsack_table(struct backend *backend, const struct knapsack_call *call, uint64_t *table);
void cpu_knapsack_read_off(struct backend *backend, const uint64_t *profiles, int64_t step,
                           struct state *states, int64_t count);
int64_t cpu_knapsack_split(struct backend *backend, const uint64_t *rising, const uint64_t *falling,
                           int64_t cells);
int64_t cpu_knapsack_merge(struct backend *backend, const struct state_merge *merge);
struct state_pair cpu_knapsack_pair(struct backend *backend, struct state_list few, struct state_list many,
                                    uint64_t room);

extern const struct integer_kernels cpu_integer_kernels;

// Whether a product takes no arithmetic, in which case this has done it.
bool cpu_multiply_trivially(struct backend *backend, enum product product, struct matrix c, struct matrix b);

void cpu_factor_real_panel(struct backend *backend, struct matrix panel, int64_t *row_of_col);
uint64_t cpu_factor_modular_panel(struct backend *backend, struct modulus prime, struct matrix panel,
                                  int64_t *row_of_col);
void cpu_multiply_modular(struct backend *backend, struct modulus prime, enum product product,
                          struct matrix c, struct matrix a, struct matrix b);

void cpu_factor_bit_panel(struct backend *backend, struct matrix panel, int64_t *row_of_col);
void cpu_multiply_bits(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                       struct matrix b);
void cpu_expand_bits(struct backend *backend, struct matrix to, struct matrix from);

// What the kernels for any entries leave to those for bits.
void cpu_select_bits(struct backend *backend, struct matrix to, struct matrix from,
                     struct selection selection);
void cpu_reduce_to_bits(uint8_t *restrict to, const void *restrict from, enum dtype type, int64_t cols);
void cpu_transpose_bits(struct matrix to, struct matrix from);

// Gauss-Jordan on the first `cols` columns, with the pivots of factor_bit_panel, whose inverse it leaves if
// `inverts`. The scratch has two more words for each row than m. It writes only the pivots of `row_of_col`.
void cpu_eliminate_bits(struct matrix m, int64_t cols, bool inverts, uint64_t *scratch, int32_t *row_of_col);
