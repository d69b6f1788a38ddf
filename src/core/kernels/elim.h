// The kernels that eliminations are built from. Matrices and operands are in back-end memory; arrays of
// indices, exponents and norms are on the host. Any matrix may be empty.
// A kernel has read its host arrays when it returns, but may fill them as late as its stream's next `finish`.
//
// Kernels for the reals take complex numbers too. There a magnitude is the modulus, the sign of z is z/|z|, a
// transpose is conjugated, and "float32" and "float64" mean the parts. No call mixes the two sorts.
#pragma once

#include "core/kernels/combination.h"
#include "core/kernels/rref.h"
#include "core/kernels/solve_report.h"
#include "core/matrix.h"
#include "core/modular.h"

struct backend;

// to[to_rows[i]][to_cols[j]] = from[from_rows[i]][from_cols[j]], for i < rows and j < selection_cols. NULL is
// the identity. No row may be both read and written. Among bits, `to_cols` ascends.
struct selection {
    int64_t rows;
    const int64_t *to_rows, *from_rows, *from_cols;
    const int64_t *to_cols; // not together with from_cols
};

SHARED_INLINE int64_t selection_cols(struct selection selection, struct matrix to, struct matrix from) {
    return selection.to_cols ? from.cols : to.cols;
}

// Products and triangular solves with no more columns than this are bound by memory, not by arithmetic.
enum { NARROW_COLS = 4 };

enum product {
    PRODUCT_SET,      // c = a·b
    PRODUCT_SUBTRACT, // c -= a·b
    // The same, within an elimination of a scaled matrix. In single precision it may give NaN unless a's
    // entries are below 2^5 and b's below 2^18, and add errors of 2^-35 to the former and 2^-33 to the
    // latter.
    PRODUCT_UPDATE,
    PRODUCT_ROUGH_UPDATE,       // whose rounding errors may also be a few times as large
    PRODUCT_SUBTRACT_TRANSPOSED // c -= aᵀ·b, reals only
};

// With a unit lower L and an upper U packed in one square.
enum triangle {
    TRIANGLE_LOWER,            // x = L⁻¹·x
    TRIANGLE_UPPER,            // x = U⁻¹·x
    TRIANGLE_LOWER_TRANSPOSED, // x = L⁻ᵀ·x
    TRIANGLE_UPPER_TRANSPOSED, // x = U⁻ᵀ·x
    TRIANGLE_UPPER_FROM_RIGHT  // x = x·U⁻¹
};

// to (+)= from[i][j]·2^(rows[i] + cols[j]), between any real types. NULL exponents are 0.
struct scaling {
    const int32_t *rows, *cols;
    bool add;
};

// The largest and the sum of |a[i][j]|·2^row_exponents[i] along each row, or each column. NaN propagates.
struct norms {
    bool of_columns;
    const int32_t *row_exponents; // may be NULL
    double *largest, *sums;
    double *plain_sums; // of columns, with plain_exponent for every row; may be NULL
    int plain_exponent;
};

struct finding {
    double size;
    int64_t peak;
};

// Columns from first_weighted on count entry i as 2^exponents[i] times itself. Either it finds each column's
// 1-norm and leaves its signs, those that are weighted times 2^(exponents[i] - top_exponent); or it finds the
// first of its largest entries, and leaves the unit vector there.
struct steering {
    bool to_peaks;
    int first_weighted;
    const int32_t *exponents;
    int top_exponent;
    struct finding *findings;
};

struct small_solve_call {
    int64_t count, order, sides;
    struct operand a, b;
    void *x, *inverse;            // either may be NULL; without x, sides is 0. Blank where a is singular.
    struct solve_scalars scalars; // by solve_conclude_or_defer
    double enough;                // for refining x
};

struct elim_kernels {
    void (*select)(struct backend *backend, struct matrix to, struct matrix from, struct selection selection);

    // Zeroes m, then puts a 1 in column col_of_row[i] of row i, where m has that column. NULL puts none.
    // It spares the bits that follow m's last column, as a selection of columns does.
    void (*indicator)(struct backend *backend, struct matrix m, const int64_t *col_of_row);

    // Each field has a kernel that factors a panel, and one that multiplies.
    //
    // The first finds a pivot for each column in turn, and returns when they are known. Rows keep their
    // places, and `row_of_col` is -1 where a column has no pivot. In the second, c overlaps neither factor.

    // The reals. A pivot is the largest entry, to within one part in 30000 (if complex, by |re| + |im|), and
    // `panel` ends up as L and U. In a narrow float64 product that is not transposed, `a` may be float32.
    void (*factor_panel)(struct backend *backend, struct matrix panel, int64_t *row_of_col);
    void (*multiply)(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                     struct matrix b);
    void (*solve_triangle)(struct backend *backend, enum triangle triangle, struct matrix factors,
                           struct matrix x);
    void (*rescale)(struct backend *backend, struct matrix to, struct matrix from, struct scaling scaling);
    void (*measure)(struct backend *backend, struct matrix a, struct norms norms);
    void (*steer)(struct backend *backend, struct matrix vectors, struct steering steering);
    void (*combine)(struct backend *backend, const struct combination *sum);

    // GF(p), for odd p. A pivot is the first entry that is not zero, and their product is returned. The pivot
    // rows' pivot columns end up as the pivot block's inverse, and the rest is destroyed. A product's inner
    // dimension is at most 8192.
    uint64_t (*factor_modular_panel)(struct backend *backend, struct modulus prime, struct matrix panel,
                                     int64_t *row_of_col);
    void (*multiply_modular)(struct backend *backend, struct modulus prime, enum product product,
                             struct matrix c, struct matrix a, struct matrix b);

    // GF(2), likewise.
    void (*factor_bit_panel)(struct backend *backend, struct matrix panel, int64_t *row_of_col);
    void (*multiply_bits)(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                          struct matrix b);
    // To residues, or to packed bits.
    void (*expand_bits)(struct backend *backend, struct matrix to, struct matrix from);

    // Residues and bits alike. `reduce` takes integers of any type, or packed bits. It clears the bits that
    // follow the last column, and find_nonzero_rows needs that.
    void (*reduce)(struct backend *backend, struct modulus prime, struct matrix to, struct matrix from);
    void (*negate_transposed)(struct backend *backend, struct modulus prime, struct matrix to,
                              struct matrix from);
    void (*find_nonzero_rows)(struct backend *backend, struct matrix m, bool *is_nonzero);

    // The least order at which factors in single precision save time.
    int64_t (*mixed_order)(const struct backend *backend);

    // Many matrices to a call, each of at most this order.
    int64_t (*small_solve_order)(enum dtype type, int64_t count); // that pays for so many
    void (*small_solve)(struct backend *backend, const struct small_solve_call *call);

    // Whether small_rref takes so many problems with such entries, and is faster than one elimination each.
    bool (*small_rref_pays)(const struct backend *backend, const struct rref_problem *problem,
                            enum dtype entries, int64_t count);
    void (*small_rref)(struct backend *backend, const struct small_rref_call *call);
};
