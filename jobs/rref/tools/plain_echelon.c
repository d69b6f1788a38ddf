#include "jobs/rref/tools/plain_echelon.h"

#include "jobs/rref/tools/echelon_shape.h"

#include <string.h>

struct clearing {
    struct modulus prime;
    int64_t width, col;
    uint64_t *entries;
    const uint64_t *pivot_row;
    uint64_t pivot_inverse;
    const int64_t *rows; // those that are no pivot's yet, in order
};

static void load(struct verify_context *ctx, int array, int64_t first_col, const struct clearing *clearing) {
    for (struct pass pass = verify_pass(ctx, array); pass_next(&pass);) {
        struct tile tile = entries_of(ctx->job, pass.values.type, pass.tile);
        for (int64_t i = 0; i < tile.rows; i++)
            for (int64_t j = 0; j < tile.cols; j++)
                clearing->entries[(tile.row + i) * clearing->width + first_col + tile.col + j] =
                    array == RREF_A_BITS
                        ? stored_entry(pass.values, i, j)
                        : load_residue(matrix_row(pass.values, i), pass.values.type, j, clearing->prime);
    }
}

static void clear_rows(void *context, int64_t first, int64_t end) {
    const struct clearing clearing = *(const struct clearing *)context;
    for (int64_t i = first; i < end; i++) {
        uint64_t *row = clearing.entries + clearing.rows[i] * clearing.width;
        uint64_t factor = mod_mul(row[clearing.col], clearing.pivot_inverse, clearing.prime);
        for (int64_t j = clearing.col; factor != 0 && j < clearing.width; j++)
            row[j] = mod_sub(row[j], mod_mul(factor, clearing.pivot_row[j], clearing.prime), clearing.prime);
    }
}

struct plain_echelon plain_echelon_of(struct verify_context *ctx, struct modulus prime, int64_t sides) {
    int64_t rows = ctx->job->inputs[RREF_A].rows;
    int64_t cols = ctx->job->inputs[RREF_A].cols;
    struct plain_echelon echelon = {.pivot_rows = verify_alloc(ctx, rows, sizeof(int64_t)),
                                    .pivot_cols = verify_alloc(ctx, min_size(rows, cols), sizeof(int64_t)),
                                    .det = 1,
                                    .unsolvable = verify_alloc(ctx, sides, sizeof(bool))};
    struct clearing clearing = {.prime = prime, .width = cols + sides};
    clearing.entries = verify_try_alloc(ctx, size_mul(rows, clearing.width), sizeof(uint64_t));
    if (!clearing.entries || !verify_is_sound(ctx))
        return echelon;
    load(ctx, rref_matrix_input(ctx->job), 0, &clearing);
    if (sides > 0)
        load(ctx, RREF_B, cols, &clearing);
    for (int64_t i = 0; i < rows; i++)
        echelon.pivot_rows[i] = i;
    for (; clearing.col < clearing.width && verify_goes_on(ctx); clearing.col++) {
        int64_t *left = echelon.pivot_rows + echelon.rank;
        int64_t skipped = 0;
        while (echelon.rank + skipped < rows &&
               !clearing.entries[left[skipped] * clearing.width + clearing.col])
            skipped++;
        if (echelon.rank + skipped == rows)
            continue;
        if (clearing.col >= cols) {
            echelon.unsolvable[clearing.col - cols] = true;
            continue;
        }
        int64_t row = left[skipped];
        memmove(left + 1, left, (size_t)skipped * sizeof *left);
        left[0] = row;
        echelon.pivot_cols[echelon.rank++] = clearing.col;
        clearing.rows = left + 1;
        clearing.pivot_row = clearing.entries + row * clearing.width;
        uint64_t pivot = clearing.pivot_row[clearing.col];
        clearing.pivot_inverse = mod_inverse(pivot, prime);
        echelon.det = mod_mul(echelon.det, skipped % 2 ? prime.value - pivot : pivot, prime);
        verify_spread(ctx, rows - echelon.rank, clearing.width - clearing.col, clear_rows, &clearing);
    }
    echelon.det = echelon.rank == cols ? echelon.det : 0;
    echelon.is_done = verify_is_sound(ctx);
    return echelon;
}
