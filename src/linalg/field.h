// A field: the type of its entries, and a table of all that an elimination does differently over it.
#pragma once

#include "core/backend.h"

struct field {
    enum dtype type;
    struct modulus prime; // of GF(p)
    const struct field_ops *ops;
};

struct field real_field(enum dtype type);                        // of floats, real or complex
struct field prime_field(enum dtype type, struct modulus prime); // uint32 or uint64; but GF(2) is of bits

// The storage of a dense block.
static inline int64_t field_bytes(struct field field, int64_t rows, int64_t cols) {
    return matrix_bytes(matrix_dense(NULL, field.type, rows, cols));
}

struct elimination;
struct panel;
struct round;

struct field_ops {
    // The forward pass leaves L and U for later solves, and so stops at the first column with no pivot.
    bool keeps_factors;
    int64_t (*panel_width)(bool on_gpu, int64_t cols, int ranks);

    // The field's two kernels. The first returns the product of the pivots, where that is exact.
    uint64_t (*factor_panel)(struct backend *backend, struct field field, struct matrix panel,
                             int64_t *row_of_col);
    void (*multiply)(struct backend *backend, struct field field, enum product product, struct matrix c,
                     struct matrix a, struct matrix b);

    // Plays a round among this rank's rows that are not yet pivot rows. The candidates are local positions.
    struct round (*play_locally)(const struct elimination *e, struct matrix columns);
    // Applies the pivot block's factors to its rows, as the forward pass needs them. The result is in their
    // place, or in `spare`.
    struct matrix (*reduce_pivot_rows)(const struct elimination *e, const struct panel *panel,
                                       struct matrix pivot_rows, struct matrix spare);

    // The rest may be NULL.

    // Sees each round of a tournament among several ranks.
    void (*inspect_round)(struct elimination *e, const struct round *round);
    // Turns the entries below a pivot block that fills its panel into multipliers.
    void (*find_multipliers)(const struct elimination *e, const struct panel *panel, struct matrix below);
    // Collective. Does what reduce_pivot_rows has left to the backward pass, in place.
    void (*finish_pivot_rows)(const struct elimination *e, const struct panel *panel,
                              struct matrix pivot_rows);
};
