// A small matrix is eliminated plainly. A large one goes through the solver's products, which nothing here
// trusts.
#include "jobs/rref/tools/factors.h"

#include "core/kernels/bits.h"
#include "linalg/elimination.h"
#include "util/permutation.h"

enum { PLAIN_STEPS = 1 << 21, LEAF = WORD_BITS, CPU_BLOCK = 256, GPU_BLOCK = 512 };

bool factors_need_helper(const struct job *job) {
    const struct job_array *a = &job->inputs[RREF_A];
    int64_t order = min_size(a->rows, a->cols);
    return order > LEAF / 2 && size_mul(size_mul(a->rows, a->cols), order) > PLAIN_STEPS;
}

// Of uint64 residues on the host. A pivot of 0 stays there to be found.
static void eliminate_plainly(struct verify_context *ctx, struct matrix m, int64_t pivots,
                              struct modulus prime) {
    for (int64_t k = 0; k < pivots && !deadline_poll(ctx->deadline, k, m.rows * m.cols); k++) {
        const uint64_t *pivot_row = matrix_row(m, k);
        uint64_t inverse = mod_inverse(pivot_row[k], prime);
        int64_t end = m.cols;
        while (end > k && pivot_row[end - 1] == 0)
            end--;
        for (int64_t i = k + 1; i < m.rows; i++) {
            uint64_t *row = matrix_row(m, i);
            uint64_t factor = row[k] = mod_mul(row[k], inverse, prime);
            for (int64_t j = k + 1; factor != 0 && prime.value == 2 && j < end; j++)
                row[j] ^= pivot_row[j];
            for (int64_t j = k + 1; factor != 0 && prime.value > 2 && j < end; j++)
                row[j] = mod_sub(row[j], mod_mul(factor, pivot_row[j], prime), prime);
        }
    }
}

static void load_plainly(const struct echelon_claim *claim, const int64_t *place_of_row, int array,
                         struct matrix lu) {
    for (struct pass pass = verify_pass(claim->ctx, array); pass_next(&pass);) {
        struct tile tile = entries_of(claim->ctx->job, pass.values.type, pass.tile);
        for (int64_t i = 0; i < tile.rows; i++) {
            uint64_t *row = matrix_row(lu, place_of_row[tile.row + i]);
            for (int64_t j = 0; j < tile.cols; j++)
                row[array == RREF_B ? claim->cols + tile.col + j : claim_place(claim, tile.col + j)] =
                    array == RREF_A_BITS
                        ? stored_entry(pass.values, i, j)
                        : load_residue(matrix_row(pass.values, i), pass.values.type, j, claim->prime);
        }
    }
}

static void factor_plainly(const struct echelon_claim *claim, struct factors *factors) {
    struct verify_context *ctx = claim->ctx;
    int64_t width = claim->cols + factors->sides;
    int64_t *place_of_row = verify_alloc(ctx, claim->rows, sizeof *place_of_row);
    factors->lu =
        matrix_dense(verify_try_alloc(ctx, size_mul(claim->rows, width), 8), DTYPE_U64, claim->rows, width);
    if (!place_of_row || !factors->lu.data)
        return;
    for (int64_t i = 0; i < claim->rows; i++)
        place_of_row[factors->rows[i]] = i;
    load_plainly(claim, place_of_row, rref_matrix_input(ctx->job), factors->lu);
    if (factors->sides > 0)
        load_plainly(claim, place_of_row, RREF_B, factors->lu);
    eliminate_plainly(ctx, factors->lu, claim->rank, claim->prime);
}

struct helping {
    struct verify_context *ctx;
    struct backend *backend;
    struct field field;
    int64_t *indices;
    uint64_t *leaf[2]; // as it is stored, and as uint64
};

static void factor_leaf(const struct helping *h, struct matrix m) {
    struct matrix stored = matrix_dense(h->leaf[0], m.type, m.rows, m.cols);
    backend_transfer(h->backend, stored, m);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        h->leaf[1][i] = mod_reduce(load_entry(stored.data, m.type, i), h->field.prime);
    eliminate_plainly(h->ctx, matrix_dense(h->leaf[1], DTYPE_U64, m.rows, m.cols), LEAF, h->field.prime);
    memset(stored.data, 0, (size_t)matrix_bytes(stored));
    for (int64_t i = 0; i < m.rows * m.cols; i++) {
        if (m.type == DTYPE_BIT)
            h->leaf[0][i / WORD_BITS] |= h->leaf[1][i] << i % WORD_BITS;
        else
            store_integer(stored.data, m.type, i, h->leaf[1][i]);
    }
    backend_transfer(h->backend, m, stored);
}

static void multiply(const struct helping *h, enum product product, struct matrix c, struct matrix a,
                     struct matrix b) {
    h->field.ops->multiply(h->backend, h->field, product, c, a, b);
}

static struct matrix copy_of(const struct helping *h, struct matrix m) {
    struct matrix copy = backend_matrix(h->backend, m.type, m.rows, m.cols);
    backend_copy(h->backend, copy, m);
    return copy;
}

// Eliminating D from [D I; I 0] leaves L⁻¹ beside its factors and U⁻¹ below them, so the rest is products.
static void factor_in_blocks(const struct helping *h, struct matrix m, int64_t pivots, int64_t block) {
    struct backend *backend = h->backend;
    for (int64_t k = 0; k < pivots && backend_goes_on(backend, k, MIB); k += block) {
        int64_t size = min_size(block, pivots - k);
        struct allocation *mark = backend_mark(backend);
        struct matrix bordered = backend_matrix(backend, m.type, 2 * size, 2 * size);
        if (backend_failed(backend))
            return;
        for (int64_t i = 0; i < 2 * size; i++)
            h->indices[i] = (i + size) % (2 * size);
        backend->ops->elim->indicator(backend, bordered, h->indices);
        backend_copy(backend, matrix_block(bordered, 0, 0, size, size), matrix_block(m, k, k, size, size));
        if (size == LEAF)
            factor_leaf(h, bordered);
        else
            factor_in_blocks(h, bordered, size, LEAF);
        backend_copy(backend, matrix_block(m, k, k, size, size), matrix_block(bordered, 0, 0, size, size));
        int64_t end = k + size;
        struct matrix right = matrix_block(m, k, end, size, m.cols - end);
        struct matrix below = matrix_block(m, end, k, m.rows - end, size);
        multiply(h, PRODUCT_SET, right, matrix_block(bordered, 0, size, size, size), copy_of(h, right));
        multiply(h, PRODUCT_SET, below, copy_of(h, below), matrix_block(bordered, size, 0, size, size));
        multiply(h, PRODUCT_SUBTRACT, matrix_block(m, end, end, below.rows, right.cols), below, right);
        backend_release(backend, mark);
    }
}

static bool read_tile(void *context, int input, struct tile tile, void *data) {
    struct matrix view = verify_view(context, input, tile);
    if (view.data)
        verify_copy(context, matrix_dense(data, view.type, tile.rows, tile.cols), view);
    return view.data != NULL;
}

static void load_input(const struct helping *h, int input, struct matrix to) {
    const struct job_array *array = &h->ctx->job->inputs[input];
    struct comm alone = comm_alone();
    struct block_io io = {read_tile, .context = h->ctx,
                          .by_columns = !h->ctx->whole[input] && h->ctx->by_columns[input]};
    if (backend_staging(h->backend, STAGING_ROWS) && !matrix_is_empty(to))
        group_scatter_residues(&(struct process_group){h->backend, &alone, &io},
                               (struct input_columns){input, array->type, array->rows, 0, array->cols}, to,
                               h->field.prime);
}

// An identity in front rounds the pivots up to whole leaves, and zeros behind round the rows up to whole
// words.
static void load_in_order(const struct helping *h, const struct echelon_claim *claim,
                          const struct factors *factors) {
    struct backend *backend = h->backend;
    struct matrix lu = factors->lu;
    int64_t pad = factors->pad;
    int64_t side_col = round_up(claim->cols, LEAF);
    int64_t pad_col = side_col + round_up(factors->sides, LEAF);
    struct allocation *mark = backend_mark(backend);
    struct matrix given = backend_matrix(backend, lu.type, lu.rows, pad_col + LEAF);
    int64_t *rows = backend_host_scratch(backend, lu.rows, sizeof *rows);
    int64_t *cols = backend_host_scratch(backend, lu.cols, sizeof *cols);
    if (backend_failed(backend))
        return;
    for (int64_t i = 0; i < lu.rows; i++)
        rows[i] = i < claim->rows ? -1 : pad_col + i - claim->rows;
    backend->ops->elim->indicator(backend, given, rows);
    load_input(h, rref_matrix_input(h->ctx->job), matrix_block(given, 0, 0, claim->rows, claim->cols));
    load_input(h, RREF_B, matrix_block(given, 0, side_col, claim->rows, factors->sides));
    for (int64_t i = 0; i < lu.rows; i++)
        rows[i] = i < pad ? claim->rows + i : factors->rows[i - pad];
    for (int64_t j = 0; j < lu.cols; j++)
        cols[j] = j < pad                                  ? pad_col + j
                  : j < pad + claim->cols + factors->sides ? side_col + j - pad - claim->cols
                                                           : given.cols - 1;
    for (int64_t col = 0; col < claim->cols; col++)
        cols[pad + claim_place(claim, col)] = col;
    backend->ops->elim->select(backend, lu, given,
                               (struct selection){.rows = lu.rows, .from_rows = rows, .from_cols = cols});
    backend_release(backend, mark);
}

static void factor_by_helper(const struct echelon_claim *claim, struct factors *factors) {
    struct backend *backend = factors->helper = claim->ctx->helper;
    struct helping h = {claim->ctx, backend,
                        prime_field(claim->prime.value >> 32 ? DTYPE_U64 : DTYPE_U32, claim->prime),
                        backend_host_scratch(backend, GPU_BLOCK, 2 * sizeof(int64_t))};
    for (int i = 0; i < 2; i++)
        h.leaf[i] = backend_host_alloc(backend, (int64_t)4 * LEAF * LEAF, sizeof(uint64_t));
    int64_t pivots = round_up(claim->rank, LEAF);
    factors->pad = pivots - claim->rank;
    factors->lu = backend_matrix(backend, h.field.type, factors->pad + claim->rows,
                                 round_up(factors->pad + claim->cols + factors->sides, LEAF));
    load_in_order(&h, claim, factors);
    int64_t block = backend->is_gpu ? GPU_BLOCK : CPU_BLOCK;
    factor_in_blocks(&h, factors->lu, pivots, pivots > 4 * block ? block : LEAF);
    if (!verify_heed_helper(claim->ctx))
        factors->lu.data = NULL;
}

struct factors factors_of_claim(const struct echelon_claim *claim, int64_t sides) {
    int64_t *rows = verify_alloc(claim->ctx, claim->rows, sizeof *rows);
    struct factors factors = {.rows = rows, .sides = sides};
    if (!rows)
        return factors;
    for (int64_t k = 0; k < claim->rank; k++)
        rows[k] = claim->pivot_rows[k];
    complete_list(rows, claim->rank, claim->rows);
    (claim->ctx->helper && factors_need_helper(claim->ctx->job) ? factor_by_helper
                                                                : factor_plainly)(claim, &factors);
    return factors;
}
