#include "jobs/rref/tools/bench_matrices.h"

#include "core/modular.h"
#include "util/draws.h"

#include <string.h>

enum { SEED_LINES = 1, SEED_GROUPS, SEED_MIXES, SEED_PIVOTS, SEED_COLUMNS, SEED_DIAGONAL };
enum { HALF_BAND = 32 };

// Of each group of rows in a low-rank matrix, one is zero, two are dependent, and the rest are drawn afresh.
enum { GROUP = 8, ZERO_ROLE = 0, FIRST_FRESH_ROLE = 3 };

static inline uint64_t seed_of(int purpose, int64_t index) {
    return draw_word(draw_word(0, purpose), index);
}

static void fill_uniform(const struct bench_row *row, int64_t line, int64_t first, int64_t end, void *data) {
    uint64_t seed = seed_of(SEED_LINES, line);
    uint64_t p = row->modulus;
    enum dtype type = row->type;
    for (int64_t j = first; j < end; j++)
        store_integer(data, type, j, draw_below(seed, j, p));
}

static void make_banded(const struct bench_row *row, int64_t line, void *data) {
    const int64_t shuffle = 2654435761; // a prime, so that multiplying by it permutes the rows
    int64_t middle = line % row->rows * shuffle % row->rows;
    memset(data, 0, (size_t)(row->cols * dtype_size(row->type)));
    fill_uniform(row, line, max_size(middle - HALF_BAND, 0), min_size(middle + HALF_BAND + 1, row->cols),
                 data);
}

static int64_t role_of(int64_t line) {
    return (line + draw_index(SEED_GROUPS, line / GROUP, GROUP)) % GROUP;
}

// The seed of a fresh row, from the line's own group or an earlier one.
static uint64_t seed_of_parent(int64_t line, int parent) {
    int64_t other = draw_index(seed_of(SEED_MIXES, line), parent, line / GROUP + 1) * GROUP;
    for (int64_t skip = line % (GROUP - FIRST_FRESH_ROLE); role_of(other) < FIRST_FRESH_ROLE || skip > 0;
         other++)
        skip -= role_of(other) >= FIRST_FRESH_ROLE;
    return seed_of(SEED_LINES, other);
}

// The same combination of two earlier columns in every row.
static uint64_t dependent_entry(enum dtype type, const void *data, int64_t col, struct modulus p) {
    if (col == 0)
        return 0;
    uint64_t seed = seed_of(SEED_COLUMNS, col);
    uint64_t scaled =
        mod_mul(load_integer(data, type, draw_index(seed, 0, col)), draw_below(seed, 1, p.value), p);
    return mod_add(scaled, load_integer(data, type, draw_index(seed, 2, col)), p);
}

// The columns are cut into as many runs as the rank, and each run has its pivot at a random place.
static void make_low_rank(const struct bench_row *row, int64_t line, void *data) {
    memset(data, 0, (size_t)(row->cols * dtype_size(row->type)));
    if (role_of(line) == ZERO_ROLE)
        return;
    struct modulus p = modulus_make(row->modulus);
    bool fresh = role_of(line) >= FIRST_FRESH_ROLE;
    uint64_t added = fresh ? seed_of(SEED_LINES, line) : seed_of_parent(line, 0);
    uint64_t scaled = seed_of_parent(line, 1);
    uint64_t weight = fresh ? 0 : draw_below(seed_of(SEED_MIXES, line), 2, p.value);
    int64_t rank = residue_matrix_rank(row);
    for (int64_t run = 0, col = 0; run < rank; run++) {
        int64_t end = (run + 1) * row->cols / rank;
        int64_t pivot = col + draw_index(SEED_PIVOTS, run, end - col);
        uint64_t drawn =
            mod_add(draw_below(added, run, p.value), mod_mul(weight, draw_below(scaled, run, p.value), p), p);
        for (; col < end; col++)
            store_integer(data, row->type, col,
                          col == pivot ? drawn : dependent_entry(row->type, data, col, p));
    }
}

static uint64_t diagonal_entry(const struct bench_row *row, int64_t line) {
    return 1 + draw_below(SEED_DIAGONAL, line, row->modulus - 1);
}

// L·U, where L is random and lower triangular, and U has ones on its diagonal and u[k]·v[j] above it. Column
// j of the product then needs only a running sum of L[i][k]·u[k].
static void make_factored(const struct bench_row *row, int64_t line, void *data) {
    struct modulus p = modulus_make(row->modulus);
    uint64_t seed = seed_of(SEED_LINES, line);
    uint64_t u = seed_of(SEED_COLUMNS, 0);
    uint64_t v = seed_of(SEED_COLUMNS, 1);
    int64_t i = line % row->rows;
    uint64_t sum = 0;
    for (int64_t j = 0; j < row->cols; j++) {
        uint64_t entry = mod_mul(sum, draw_below(v, j, p.value), p);
        if (j <= i) {
            uint64_t lower = j == i ? diagonal_entry(row, line) : draw_below(seed, j, p.value);
            entry = mod_add(entry, lower, p);
            sum = mod_add(sum, mod_mul(lower, draw_below(u, j, p.value), p), p);
        }
        store_integer(data, row->type, j, entry);
    }
}

void residue_matrix_line(const struct bench_row *row, int64_t line, void *data) {
    switch ((enum pattern)row->variant) {
    case PATTERN_DENSE:
        fill_uniform(row, line, 0, row->cols, data);
        break;
    case PATTERN_LOW_RANK:
        make_low_rank(row, line, data);
        break;
    case PATTERN_BANDED:
        make_banded(row, line, data);
        break;
    case PATTERN_FACTORED:
        make_factored(row, line, data);
        break;
    }
}

int64_t residue_matrix_rank(const struct bench_row *row) {
    return min_size(row->rows, row->cols) / (row->variant == PATTERN_LOW_RANK ? 2 : 1);
}

uint64_t residue_matrix_det(const struct bench_row *row, int64_t problem) {
    struct modulus p = modulus_make(row->modulus);
    uint64_t det = 1;
    for (int64_t i = 0; i < row->rows; i++)
        det = mod_mul(det, diagonal_entry(row, problem * row->rows + i), p);
    return det;
}
