// Small matrices over GF(p), one to a thread.
//
// Residues are eliminated a row at a time: it takes multiples of all earlier pivot rows, in sums that are
// reduced once, and its first entry that is left becomes a pivot. That gives the same pivots as going by
// columns does (Dumas, Pernet and Sultan, 2017).
#include "core/kernels/small_echelon.h"
#include "cpu/kernels.h"

#include <string.h>

// The sums of a row. Of 32-bit residues each is `low`, modulo 2^64, and `high` adds up the products' top
// halves.
struct sums {
    uint64_t *restrict low, *restrict high;
    struct product_sum *restrict wide;
};

SHARED_INLINE void sums_start(enum dtype type, struct sums sums, const void *row, int64_t first,
                              int64_t end) {
    for (int64_t j = first; j < end; j++) {
        if (type == DTYPE_U64) {
            sums.wide[j] = (struct product_sum){load_integer(row, type, j)};
        } else {
            sums.low[j] = load_integer(row, type, j);
            sums.high[j] = 0;
        }
    }
}

// By itself, since inlined it would multiply whole words.
VECTORIZED static void add_narrow(uint64_t *restrict low, uint64_t *restrict high, uint32_t factor,
                                  const uint32_t *restrict row, int64_t count) {
    for (int64_t j = 0; j < count; j++) {
        uint64_t product = (uint64_t)factor * row[j];
        low[j] += product;
        high[j] += product >> 32;
    }
}

SHARED_INLINE void sums_add(enum dtype type, struct sums sums, uint64_t factor, const void *row,
                            int64_t first, int64_t end) {
    if (type == DTYPE_U32)
        add_narrow(sums.low + first, sums.high + first, (uint32_t)factor, (const uint32_t *)row + first,
                   end - first);
    for (int64_t j = first; j < end && type == DTYPE_U64; j++)
        product_sum_add(&sums.wide[j], factor, load_integer(row, type, j));
}

SHARED_INLINE uint64_t sums_reduce(enum dtype type, struct sums sums, int64_t j, struct modulus prime) {
    if (type == DTYPE_U64)
        return product_sum_reduce(sums.wide[j], prime);
    if (sums.high[j] < INT32_MAX)
        return mod_reduce(sums.low[j], prime);
    uint64_t bottom = sums.low[j] - (sums.high[j] << 32);
    return mod_reduce_wide(((uint128)sums.high[j] << 32) + bottom, prime);
}

// Leaves the pivot columns in e->listed_cols, in the order of their rows. Returns the product of the pivots.
SHARED_INLINE uint64_t clear_below(enum dtype type, struct small_echelon *e,
                                   const struct rref_problem *problem, struct sums sums) {
    struct modulus prime = e->prime;
    uint64_t product = 1;
    for (int32_t i = 0; i < e->m.rows && (e->rank < problem->cols || rref_used_sides(problem) > 0); i++) {
        void *row = matrix_row(e->m, i);
        sums_start(type, sums, row, 0, e->m.cols);
        for (const int32_t *col = e->listed_cols; col < e->listed_cols + e->rank; col++) {
            uint64_t entry = sums_reduce(type, sums, *col, prime);
            if (entry)
                sums_add(type, sums, prime.value - entry, matrix_row(e->m, e->row_of_col[*col]), *col + 1,
                         e->m.cols);
        }
        int32_t found = NO_PIVOT;
        uint64_t inverse = 1;
        for (int32_t j = 0; j < e->m.cols; j++) {
            bool is_cleared = j < problem->cols && e->row_of_col[j] != NO_PIVOT;
            uint64_t entry = is_cleared ? 0 : sums_reduce(type, sums, j, prime);
            if (entry && found == NO_PIVOT && j < problem->cols) {
                found = e->col_of_row[i] = e->listed_cols[e->rank++] = j;
                e->row_of_col[j] = i;
                product = mod_mul(product, entry, prime);
                inverse = mod_inverse(entry, prime);
            }
            store_integer(row, type, j, entry ? mod_mul(entry, inverse, prime) : 0);
        }
    }
    return product;
}

// Only the columns without a pivot need it.
SHARED_INLINE void clear_above(enum dtype type, const struct small_echelon *e, int64_t cols,
                               struct sums sums) {
    int64_t first = 0;
    while (first < cols && e->row_of_col[first] != NO_PIVOT)
        first++;
    for (int32_t k = e->rank - 2; k >= 0 && first < e->m.cols; k--) {
        void *row = matrix_row(e->m, e->row_of_col[e->listed_cols[k]]);
        sums_start(type, sums, row, first, e->m.cols);
        for (const int32_t *col = e->listed_cols + k + 1; col < e->listed_cols + e->rank; col++)
            if (load_integer(row, type, *col))
                sums_add(type, sums, e->prime.value - load_integer(row, type, *col),
                         matrix_row(e->m, e->row_of_col[*col]), max_size(first, *col + 1), e->m.cols);
        for (int64_t j = first; j < e->m.cols; j++)
            store_integer(row, type, j, sums_reduce(type, sums, j, e->prime));
    }
}

// Returns whether the order in which the pivots were found is an odd one.
static bool list_cols(struct small_echelon *e, int64_t cols) {
    bool is_odd = false;
    for (int32_t i = 0; i < e->rank && e->rank == cols; i++) {
        for (int32_t *own = &e->listed_cols[i]; *own != i; is_odd = !is_odd) {
            int32_t col = *own;
            *own = e->listed_cols[col];
            e->listed_cols[col] = col;
        }
    }
    for (int32_t col = 0, pivots = 0; col < cols; col++)
        e->listed_cols[e->row_of_col[col] != NO_PIVOT ? pivots++ : e->rank + col - pivots] = col;
    return is_odd;
}

static int64_t matrix_room(const struct rref_problem *problem, enum dtype type) {
    return round_up(
        matrix_bytes(matrix_dense(NULL, type, problem->rows, rref_layout_of(problem, type).width)), 64);
}

static int64_t scratch_room(const struct rref_problem *problem, enum dtype type) {
    return type == DTYPE_BIT ? matrix_room(problem, type) + 16 * problem->rows
                             : rref_layout_of(problem, type).width * (int64_t)sizeof(struct product_sum);
}

SHARED_INLINE void reduce_as(enum dtype type, const struct small_rref_call *call, int64_t index, char *room,
                             int32_t *indices) {
    const struct rref_problem *problem = &call->problem;
    struct small_echelon e = {.layout = rref_layout_of(problem, type),
                              .prime = call->primes[index * call->prime_step],
                              .threads = 1};
    e.m = matrix_dense(room, type, problem->rows, e.layout.width);
    void *scratch = room + matrix_room(problem, type);
    small_echelon_place_lists(&e, problem, indices);
    small_echelon_load(&e, call, index);
    uint64_t product = 1;
    if (type == DTYPE_BIT) {
        cpu_eliminate_bits(e.m, problem->cols, false, scratch, e.row_of_col);
        for (int32_t col = 0; col < problem->cols; col++)
            if (e.row_of_col[col] != NO_PIVOT)
                e.col_of_row[e.row_of_col[col]] = e.listed_cols[e.rank++] = col;
    } else {
        struct sums sums = {scratch, (uint64_t *)scratch + e.m.cols, scratch};
        product = clear_below(type, &e, problem, sums);
        if (rref_clears_above(problem))
            clear_above(type, &e, problem->cols, sums);
    }
    bool is_odd = list_cols(&e, problem->cols);
    small_echelon_find_unsolvable(&e, problem);
    small_echelon_write(&e, call, index, is_odd ? mod_sub(0, product, e.prime) : product);
}

static void reduce(struct small_rref_call call, int64_t index, char *room, int32_t *indices) {
    if (call.primes[index * call.prime_step].value == 2)
        reduce_as(DTYPE_BIT, &call, index, room, indices);
    else if (call.primes[index * call.prime_step].value <= UINT32_MAX)
        reduce_as(DTYPE_U32, &call, index, room, indices);
    else
        reduce_as(DTYPE_U64, &call, index, room, indices);
}

// Multiply-adds, roughly, but no fewer than the entries of the outputs.
static int64_t steps_of(const struct rref_problem *problem, enum dtype entries) {
    int64_t area = size_mul(problem->rows, rref_layout_of(problem, entries).width);
    return size_add(size_mul(area, min_size(problem->rows, problem->cols) / 2 + dtype_unit(entries)),
                    problem->wanted[RREF_NULLSPACE] ? size_mul(problem->nullspace_rows, problem->cols) : 0);
}

bool cpu_small_rref_pays(const struct backend *backend, const struct rref_problem *problem,
                         enum dtype entries, int64_t count) {
    (void)backend;
    (void)count;
    return small_echelon_is_in_range(problem) &&
           steps_of(problem, entries) <=
               (entries == DTYPE_BIT ? CPU_SMALL_RREF_BIT_STEPS : CPU_SMALL_RREF_STEPS);
}

void cpu_small_rref(struct backend *backend, const struct small_rref_call *call) {
    const struct rref_problem *problem = &call->problem;
    enum dtype widest = call->largest_prime == 2 ? DTYPE_BIT : problem->type;
    int64_t nanoseconds = 200 + steps_of(problem, widest) / dtype_unit(widest);
    int threads = call->count > 1 ? threads_for(backend, size_mul(call->count, nanoseconds)) : 1;
    int64_t room = max_size(matrix_room(problem, widest) + scratch_room(problem, widest),
                            matrix_room(problem, DTYPE_BIT) + scratch_room(problem, DTYPE_BIT));
    int64_t each = round_up(room + 4 * small_echelon_indices(problem), 128);
    struct allocation *mark = backend_mark(backend);
    char *all = backend_alloc(backend, threads, each);
    if (!backend_failed(backend)) {
#pragma omp parallel num_threads(threads)
        {
            char *own = all + omp_get_thread_num() * each;
            for (struct thread_loop loop = thread_loop(backend, call->count, nanoseconds); loop_next(&loop);)
                reduce(*call, loop.at, own, (void *)(own + room));
        }
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}
