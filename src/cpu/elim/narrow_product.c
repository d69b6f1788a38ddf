// Products with at most NARROW_COLS columns, in float64. A row of b or c is one vector, and `a` is read once,
// a few rows side by side. Memory bounds the speed.
//
// A complex product is a real one of the parts, two columns at a time. Each row of b then gives two vectors,
// b and i·b. If `a` is transposed, each row of c takes two instead: the sums over a's real and imaginary
// parts.
#include "cpu/elim/blas.h"
#include "cpu/elim/number.h"

#include <string.h>

enum { ROWS = 8, CHUNK = 1024 }; // a chunk of vectors stays in the first-level cache, or close to it

typedef double narrow_row __attribute__((vector_size(NARROW_COLS * sizeof(double))));

static inline void load_rows(narrow_row *to, struct matrix from) {
    memset(to, 0, (size_t)from.rows * sizeof *to);
    for (int64_t j = 0; j < from.cols; j++)
        for (int64_t i = 0; i < from.rows; i++)
            to[i][j] = load_real(from.data, from.type, i * from.stride + j);
}

static inline void follow_each_with_i_times(narrow_row *rows, int64_t count) {
    for (int64_t i = count - 1; i >= 0; i--) {
        narrow_row z = rows[i];
        rows[2 * i] = z;
        rows[2 * i + 1] = (narrow_row){-z[1], z[0], -z[3], z[2]};
    }
}

// Each two rows u and v become u - i·v.
static inline void join_conjugated(narrow_row *rows, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        narrow_row v = rows[2 * i + 1];
        rows[i] = rows[2 * i] + (narrow_row){v[1], -v[0], v[3], -v[2]};
    }
}

static inline void deliver_sums(enum product product, struct matrix c, const narrow_row *sums) {
    for (int64_t j = 0; j < c.cols; j++) {
        for (int64_t i = 0; i < c.rows; i++) {
            int64_t at = i * c.stride + j;
            store_real(c.data, c.type, at,
                       product == PRODUCT_SET ? sums[i][j] : load_real(c.data, c.type, at) - sums[i][j]);
        }
    }
}

// sums += a·b, or aᵀ·b, for the first `rows` rows of a. Callers give constants for the last three.
SHARED_INLINE void add_rows(narrow_row *restrict sums, struct matrix a, const narrow_row *restrict b,
                            int rows, enum dtype type, bool transposed) {
    narrow_row held[ROWS];
    for (int i = 0; i < rows; i++)
        held[i] = transposed ? b[i] : (narrow_row){0};
    for (int64_t j = 0; j < a.cols; j++) {
        narrow_row sum = transposed ? sums[j] : (narrow_row){0};
        for (int i = 0; i < rows; i++) {
            double entry = load_real(a.data, type, i * a.stride + j);
            if (transposed)
                sum += entry * held[i];
            else
                held[i] += entry * b[j];
        }
        if (transposed)
            sums[j] = sum;
    }
    for (int i = 0; i < rows && !transposed; i++)
        sums[i] += held[i];
}

SHARED_INLINE void add_typed_block(narrow_row *sums, struct matrix a, const narrow_row *b, enum dtype type,
                                   bool transposed) {
    int64_t i = 0;
    for (; i + ROWS <= a.rows; i += ROWS)
        add_rows(transposed ? sums : sums + i, matrix_rows(a, i, ROWS), transposed ? b + i : b, ROWS, type,
                 transposed);
    for (; i < a.rows; i++)
        add_rows(transposed ? sums : sums + i, matrix_rows(a, i, 1), transposed ? b + i : b, 1, type,
                 transposed);
}

VECTORIZED static void add_block(narrow_row *sums, struct matrix a, const narrow_row *b) {
    if (a.type == DTYPE_F32)
        add_typed_block(sums, a, b, DTYPE_F32, false);
    else
        add_typed_block(sums, a, b, DTYPE_F64, false);
}

VECTORIZED static void add_transposed_block(narrow_row *sums, struct matrix a, const narrow_row *b) {
    if (a.type == DTYPE_F32)
        add_typed_block(sums, a, b, DTYPE_F32, true);
    else
        add_typed_block(sums, a, b, DTYPE_F64, true);
}

// A row of c fits one vector.
static void multiply_vector_wide(struct deadline *deadline, enum product product, struct matrix c,
                                 struct matrix a, struct matrix b) {
    _Alignas(64) narrow_row sums[CHUNK];
    _Alignas(64) narrow_row b_rows[CHUNK];
    bool transposed = product == PRODUCT_SUBTRACT_TRANSPOSED;
    int parts = dtype_parts(c.type);
    int64_t step = CHUNK / parts;
    for (int64_t row = 0; row < c.rows && !deadline_poll(deadline, row / step, CHUNK * b.rows); row += step) {
        int64_t rows = min_size(step, c.rows - row);
        memset(sums, 0, (size_t)(rows * parts) * sizeof *sums);
        for (int64_t inner = 0; inner < b.rows && !deadline_poll(deadline, inner / step, rows * CHUNK);
             inner += step) {
            int64_t depth = min_size(step, b.rows - inner);
            load_rows(b_rows, matrix_of_parts(matrix_rows(b, inner, depth)));
            if (parts == 2 && !transposed)
                follow_each_with_i_times(b_rows, depth);
            if (transposed)
                add_transposed_block(sums, matrix_of_parts(matrix_block(a, inner, row, depth, rows)), b_rows);
            else
                add_block(sums, matrix_of_parts(matrix_block(a, row, inner, rows, depth)), b_rows);
        }
        if (parts == 2 && transposed)
            join_conjugated(sums, rows);
        deliver_sums(product, matrix_of_parts(matrix_rows(c, row, rows)), sums);
    }
}

void narrow_multiply(struct deadline *deadline, enum product product, struct matrix c, struct matrix a,
                     struct matrix b) {
    int64_t step = NARROW_COLS / dtype_parts(c.type);
    for (int64_t col = 0; col < c.cols; col += step) {
        int64_t cols = min_size(step, c.cols - col);
        multiply_vector_wide(deadline, product, matrix_cols(c, col, cols), a, matrix_cols(b, col, cols));
    }
}
