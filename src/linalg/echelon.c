#include "linalg/rref.h"
#include "util/permutation.h"

struct range {
    int64_t first, count;
};

void echelon_list_remainder(struct echelon *echelon) {
    int64_t pivot = 0;
    int64_t width = rref_width(echelon->problem);
    for (int64_t col = 0; col < width; col++) {
        if (pivot < echelon->rank && echelon->pivot_cols[pivot] == col)
            pivot++;
        else
            echelon->remainder_cols[col - pivot] = col;
    }
}

void echelon_mark_unsolvable(struct echelon *echelon, int64_t first_side, struct matrix host) {
    for (int64_t i = 0; i < host.rows; i++)
        for (int64_t j = 0; j < host.cols; j++)
            if (load_integer(matrix_row(host, i), host.type, j))
                echelon->unsolvable[first_side + j] = 1;
}

static int64_t count_below(const int64_t *ascending, int64_t size, int64_t limit) {
    int64_t low = 0;
    while (low < size) {
        int64_t middle = low + (size - low) / 2;
        if (ascending[middle] < limit)
            low = middle + 1;
        else
            size = middle;
    }
    return low;
}

// The entries whose values lie in [first, first + count).
static struct range entries_within(const int64_t *ascending, int64_t size, int64_t first, int64_t count) {
    int64_t start = count_below(ascending, size, first);
    return (struct range){start, count_below(ascending, size, first + count) - start};
}

static struct range clip(int64_t first, int64_t count, int64_t end) {
    return (struct range){first, clamp_size(end - first, 0, count)};
}

static int64_t nullity(const struct echelon *echelon) {
    return echelon->problem->cols - echelon->rank;
}

// The part of the remainder that a tile of an output is made from.
static struct tile source_of(const struct echelon *echelon, int output, struct tile tile) {
    struct range pivots;
    struct range cols;
    if (output == RREF_RREF) {
        pivots = clip(tile.row, tile.rows, echelon->rank);
        cols = entries_within(echelon->remainder_cols, nullity(echelon), tile.col, tile.cols);
    } else if (output == RREF_NULLSPACE) {
        pivots = entries_within(echelon->pivot_cols, echelon->rank, tile.col, tile.cols);
        cols = clip(tile.row, tile.rows, nullity(echelon));
    } else {
        int64_t skipped = nullity(echelon) + (output == RREF_INVERSE ? rref_used_sides(echelon->problem) : 0);
        pivots = entries_within(echelon->pivot_cols, echelon->rank, tile.row, tile.rows);
        cols = (struct range){skipped + tile.col, tile.cols};
    }
    return (struct tile){pivots.first, cols.first, pivots.count, cols.count};
}

// One tile of an output, with the part of the remainder that it is made from.
struct canvas {
    struct tile tile, source;
    struct matrix out, remainder;
};

// Takes coordinates in the whole output; those outside the tile are dropped.
static void put(const struct canvas *canvas, int64_t row, int64_t col, uint64_t value) {
    row -= canvas->tile.row;
    col -= canvas->tile.col;
    if (row >= 0 && row < canvas->out.rows && col >= 0 && col < canvas->out.cols)
        store_integer(canvas->out.data, canvas->out.type, row * canvas->out.cols + col, value);
}

static uint64_t remainder_at(const struct canvas *canvas, int64_t i, int64_t j) {
    return load_integer(canvas->remainder.data, canvas->remainder.type, i * canvas->remainder.cols + j);
}

static void draw_rref(const struct echelon *echelon, const struct canvas *canvas) {
    struct tile source = canvas->source;
    for (int64_t i = 0; i < source.rows; i++) {
        put(canvas, source.row + i, echelon->pivot_cols[source.row + i], 1);
        for (int64_t j = 0; j < source.cols; j++)
            put(canvas, source.row + i, echelon->remainder_cols[source.col + j], remainder_at(canvas, i, j));
    }
}

static void draw_nullspace(const struct echelon *echelon, const struct canvas *canvas) {
    struct tile source = canvas->source;
    for (int64_t j = 0; j < source.cols; j++) {
        put(canvas, source.col + j, echelon->remainder_cols[source.col + j], 1);
        for (int64_t i = 0; i < source.rows; i++)
            put(canvas, source.col + j, echelon->pivot_cols[source.row + i],
                mod_sub(0, remainder_at(canvas, i, j), echelon->problem->field.prime));
    }
}

static void draw_solution(const struct echelon *echelon, const struct canvas *canvas, int output) {
    for (int64_t i = 0; i < canvas->source.rows; i++)
        matrix_copy(
            matrix_rows(canvas->out, echelon->pivot_cols[canvas->source.row + i] - canvas->tile.row, 1),
            matrix_rows(canvas->remainder, i, 1));
    for (int64_t j = 0; j < canvas->out.cols && output == RREF_X; j++)
        if (echelon->unsolvable[canvas->tile.col + j] != 0)
            matrix_blank(matrix_cols(canvas->out, j, 1));
    if (output == RREF_INVERSE && nullity(echelon) > 0)
        matrix_blank(canvas->out);
}

static void write_matrix(const struct process_group *group, const struct echelon *echelon, int output,
                         int64_t rows, int64_t cols) {
    enum dtype type = echelon->problem->field.type;
    if (!echelon->problem->wanted[output])
        return;
    for (struct tiling t = tiling_start(rows, cols, TILE_ELEMENTS, group->io->by_columns); tiling_next(&t);) {
        struct canvas canvas = {.tile = t.tile, .source = source_of(echelon, output, t.tile)};
        canvas.out = group_staging(group, STAGING_OUTPUT, type, t.tile.rows, t.tile.cols);
        canvas.remainder = group_staging(group, STAGING_ROWS, type, canvas.source.rows, canvas.source.cols);
        if (!matrix_is_empty(canvas.remainder))
            echelon->fetch(echelon->context, canvas.source, canvas.remainder);
        if (!group_is_root(group))
            continue;
        matrix_zero(canvas.out);
        if (output == RREF_RREF)
            draw_rref(echelon, &canvas);
        else if (output == RREF_NULLSPACE)
            draw_nullspace(echelon, &canvas);
        else
            draw_solution(echelon, &canvas, output);
        group_write(group, output, t.tile, canvas.out.data);
    }
}

static void write_profile(const struct process_group *group, struct echelon *echelon) {
    const struct rref_problem *problem = echelon->problem;
    const struct tile scalar = {0, 0, 1, 1};
    const struct tile list = {0, 0, min_size(problem->rows, problem->cols), 1};
    for (int64_t i = echelon->rank; i < list.rows; i++)
        echelon->pivot_rows[i] = echelon->pivot_cols[i] = -1;
    group_write(group, RREF_RANK, scalar, &echelon->rank);
    group_write(group, RREF_PIVOT_COLS, list, echelon->pivot_cols);
    group_write(group, RREF_PIVOT_ROWS, list, echelon->pivot_rows);
    if (!problem->wanted[RREF_DET])
        return;
    uint64_t det = nullity(echelon) == 0 ? echelon->pivot_product : 0;
    if (det && permutation_is_odd(echelon->pivot_rows, echelon->rank))
        det = problem->field.prime.value - det;
    uint32_t narrow_det = (uint32_t)det;
    group_write(group, RREF_DET, scalar,
                problem->field.type == DTYPE_U32 ? (void *)&narrow_det : (void *)&det);
}

void echelon_write(const struct process_group *group, struct echelon *echelon, struct statuses *statuses) {
    const struct rref_problem *problem = echelon->problem;
    write_profile(group, echelon);
    if (!echelon->rref_is_written)
        write_matrix(group, echelon, RREF_RREF, problem->rows, problem->cols);
    write_matrix(group, echelon, RREF_X, problem->cols, problem->sides);
    write_matrix(group, echelon, RREF_INVERSE, problem->cols, problem->cols);
    write_matrix(group, echelon, RREF_NULLSPACE, problem->nullspace_rows, problem->cols);
    for (int64_t j = 0; j < rref_used_sides(problem); j++)
        if (echelon->unsolvable[j] != 0)
            statuses_answer(statuses, j / (problem->sides / statuses->count), STATUS_INCONSISTENT);
    for (int64_t i = 0; i < statuses->count && problem->wanted[RREF_INVERSE] && nullity(echelon) > 0; i++)
        statuses_answer(statuses, i, STATUS_SINGULAR);
}
