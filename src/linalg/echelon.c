#include "linalg/echelon.h"

#include "core/job.h"
#include "util/permutation.h"

// A tile of the output, the part of the remainder that it is made from, and a copy of that in another form.
enum buffer { BUFFER_TILE, BUFFER_SOURCE, BUFFER_SPARE, BUFFERS };

static const int matrix_outputs[] = {RREF_RREF, RREF_X, RREF_INVERSE, RREF_NULLSPACE};

// A matrix output as it is put together. Its tiles are made of squares, so that bits can be transposed.
struct drawing {
    int output;
    enum dtype type;
    int64_t rows, cols;
    int64_t edge, square_bytes;
};

static struct drawing drawing_of(const struct rref_problem *problem, struct field field, int output) {
    int64_t rows = output == RREF_RREF        ? problem->rows
                   : output == RREF_NULLSPACE ? problem->nullspace_rows
                                              : problem->cols;
    struct drawing drawing = {output, output == RREF_X ? problem->type : field.type,
                              problem->wanted[output] ? rows : 0,
                              output == RREF_X ? problem->sides : problem->cols, dtype_unit(field.type)};
    drawing.square_bytes = matrix_bytes(matrix_dense(NULL, drawing.type, drawing.edge, drawing.edge));
    return drawing;
}

int64_t echelon_bytes(const struct rref_problem *problem, struct field field) {
    int64_t largest = 0;
    for (int i = 0; i < COUNT_OF(matrix_outputs); i++) {
        struct drawing d = drawing_of(problem, field, matrix_outputs[i]);
        int64_t squares = size_mul(ceil_div(d.rows, d.edge), ceil_div(d.cols, d.edge));
        largest = max_size(largest, size_mul(squares, d.square_bytes));
    }
    return BUFFERS * round_up(min_size(largest, STAGING_BYTES), 16);
}

static int64_t nullity(const struct echelon *echelon) {
    return echelon->problem->cols - echelon->e->rank;
}

static void list_remainder(const struct echelon *echelon) {
    const struct rref_problem *problem = echelon->problem;
    const struct elimination *e = echelon->e;
    struct rref_layout layout = rref_layout_of(problem, e->field.type);
    int64_t count = 0;
    for (int64_t col = 0; col < problem->cols; col++)
        if (col - count == e->rank || e->pivot_cols[col - count] != col)
            echelon->remainder_cols[count++] = col;
    for (int64_t j = 0; j < rref_used_sides(problem); j++)
        echelon->remainder_cols[count++] = layout.side_col + j;
    for (int64_t j = 0; count < echelon->remainder.cols; j++)
        echelon->remainder_cols[count++] = layout.identity_col + j;
}

struct echelon echelon_start(const struct rref_problem *problem, const struct elimination *e) {
    struct backend *backend = e->backend;
    struct echelon echelon = {problem, e};
    if (!rref_clears_above(problem))
        return echelon;
    int64_t cols =
        nullity(&echelon) + rref_used_sides(problem) + (problem->wanted[RREF_INVERSE] ? problem->rows : 0);
    echelon.remainder = backend_matrix(backend, e->field.type, e->top, cols);
    echelon.remainder_cols = backend_host_alloc(backend, cols, sizeof(int64_t));
    echelon.unsolvable = backend_host_alloc(backend, rref_used_sides(problem), sizeof(double));
    for (int i = 0; i < 2; i++)
        echelon.indices[i] = backend_host_scratch(backend, max_size(cols, e->rank), sizeof(int64_t));
    // Larger tiles are faster, but the ranks would have to agree on their size.
    int64_t bytes = echelon_bytes(problem, e->field);
    bool reuses = e->group->comm->size == 1 && matrix_bytes(e->a) >= bytes;
    echelon.buffer_bytes = (reuses ? matrix_bytes(e->a) : bytes) / BUFFERS / 16 * 16;
    echelon.buffers = reuses ? e->a.data : backend_alloc(backend, bytes, 1);
    if (!backend_failed(backend))
        list_remainder(&echelon);
    return echelon;
}

static struct matrix in_buffer(const struct echelon *echelon, enum buffer buffer, enum dtype type,
                               int64_t rows, int64_t cols) {
    return matrix_dense(echelon->buffers + buffer * echelon->buffer_bytes, type, rows, cols);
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
    return (struct range){min_size(first, end), clamp_size(end - first, 0, count)};
}

// The part of the remainder that a tile of an output is made from.
static struct tile source_of(const struct echelon *echelon, int output, struct tile tile) {
    const struct elimination *e = echelon->e;
    struct range pivots;
    struct range cols;
    if (output == RREF_RREF) {
        pivots = clip(tile.row, tile.rows, e->rank);
        cols = entries_within(echelon->remainder_cols, nullity(echelon), tile.col, tile.cols);
    } else if (output == RREF_NULLSPACE) {
        pivots = entries_within(e->pivot_cols, e->rank, tile.col, tile.cols);
        cols = clip(tile.row, tile.rows, nullity(echelon));
    } else {
        int64_t skipped = nullity(echelon) + (output == RREF_INVERSE ? rref_used_sides(echelon->problem) : 0);
        pivots = entries_within(e->pivot_cols, e->rank, tile.row, tile.rows);
        cols = (struct range){skipped + tile.col, tile.cols};
    }
    return (struct tile){pivots.first, cols.first, pivots.count, cols.count};
}

// Some of a list, less `offset`, in echelon->indices[which]. A NULL list has each number in turn.
static const int64_t *shifted(const struct echelon *echelon, int which, const int64_t *list, int64_t first,
                              int64_t count, int64_t offset) {
    for (int64_t i = 0; i < count; i++)
        echelon->indices[which][i] = (list ? list[first + i] : first + i) - offset;
    return echelon->indices[which];
}

static struct matrix copy_of_own(const struct echelon *echelon, enum buffer buffer, struct tile tile) {
    const struct elimination *e = echelon->e;
    struct matrix copy = in_buffer(echelon, buffer, e->field.type, tile.rows, tile.cols);
    e->kernels->select(e->backend, copy, matrix_rows(echelon->remainder, tile.row, tile.rows),
                       (struct selection){.rows = tile.rows,
                                          .from_cols = shifted(echelon, 1, NULL, tile.col, tile.cols, 0)});
    return copy;
}

// Collective. Gives the root a tile of the remainder. A rank's share of a run of pivots is a run of its rows,
// because they were promoted in pivot order.
static struct matrix gather_remainder(const struct echelon *echelon, struct tile tile) {
    const struct elimination *e = echelon->e;
    const struct process_group *group = e->group;
    if (group->comm->size == 1)
        return tile.col % dtype_unit(e->field.type) == 0 ? matrix_tile(echelon->remainder, tile)
                                                         : copy_of_own(echelon, BUFFER_SOURCE, tile);
    struct matrix all = in_buffer(echelon, BUFFER_SOURCE, e->field.type, tile.rows, tile.cols);
    for (int owner = 0; owner < group->comm->size && tile.cols > 0; owner++) {
        int64_t *places = echelon->indices[0];
        struct matrix share = in_buffer(echelon, BUFFER_SPARE, e->field.type, 0, tile.cols);
        for (int64_t i = 0; i < tile.rows; i++)
            if (group_owner(group, e->pivot_rows[tile.row + i]) == owner)
                places[share.rows++] = i;
        if (share.rows == 0)
            continue;
        if (owner == group->comm->rank)
            copy_of_own(
                echelon, BUFFER_SPARE,
                (struct tile){e->pivot_positions[tile.row + places[0]], tile.col, share.rows, tile.cols});
        if (owner != ROOT && owner == group->comm->rank)
            group_send(group, ROOT, share);
        if (owner != ROOT && group_is_root(group))
            group_receive(group, owner, share);
        if (group_is_root(group))
            e->kernels->select(e->backend, all, share,
                               (struct selection){.rows = share.rows, .to_rows = places});
    }
    return all;
}

// The first rows of `out`, which is that tile, get ones in the columns `ones`, and `values` in `others`.
static void draw_rows(const struct echelon *echelon, struct tile tile, struct matrix out, const int64_t *ones,
                      const int64_t *others, struct matrix values) {
    const struct elimination *e = echelon->e;
    e->kernels->indicator(e->backend, matrix_rows(out, 0, values.rows),
                          shifted(echelon, 0, ones, 0, values.rows, tile.col));
    e->kernels->indicator(e->backend, matrix_rows(out, values.rows, out.rows - values.rows), NULL);
    e->kernels->select(e->backend, out, values,
                       (struct selection){.rows = values.rows,
                                          .to_cols = shifted(echelon, 1, others, 0, values.cols, tile.col)});
}

static void blank_unsolvable(const struct echelon *echelon, struct tile tile, struct matrix out) {
    const struct elimination *e = echelon->e;
    struct matrix blanks = group_staging(e->group, STAGING_OUTPUT, out.type, 1, 0);
    for (int64_t j = 0; j < tile.cols; j++)
        if (echelon->unsolvable[tile.col + j] != 0)
            echelon->indices[1][blanks.cols++] = j;
    struct matrix repeated = {in_buffer(echelon, BUFFER_SPARE, out.type, 0, 0).data, out.type, out.rows,
                              blanks.cols, 0};
    for (struct tiling t = tiling_start(1, blanks.cols, TILE_ELEMENTS, false); tiling_next(&t);) {
        matrix_blank(matrix_cols(blanks, 0, t.tile.cols));
        backend_transfer_bytes(e->backend, matrix_tile(repeated, t.tile).data, blanks.data,
                               t.tile.cols * dtype_size(out.type));
    }
    e->kernels->select(e->backend, out, repeated,
                       (struct selection){.rows = out.rows, .to_cols = echelon->indices[1]});
}

static void draw(const struct echelon *echelon, int output, struct tile tile, struct matrix out,
                 struct tile source, struct matrix values) {
    const struct elimination *e = echelon->e;
    const int64_t *pivot_cols = e->pivot_cols + source.row;
    if (output == RREF_RREF) {
        draw_rows(echelon, tile, out, pivot_cols, echelon->remainder_cols + source.col, values);
        return;
    }
    if (output == RREF_NULLSPACE) {
        struct matrix negated = in_buffer(echelon, BUFFER_SPARE, out.type, values.cols, values.rows);
        e->kernels->negate_transposed(e->backend, e->field.prime, negated, values);
        draw_rows(echelon, tile, out, echelon->remainder_cols + source.col, pivot_cols, negated);
        return;
    }
    if (values.type != out.type) {
        struct matrix residues = in_buffer(echelon, BUFFER_SPARE, out.type, values.rows, values.cols);
        e->kernels->expand_bits(e->backend, residues, values);
        values = residues;
    }
    if (values.rows < out.rows)
        e->kernels->indicator(e->backend, out, NULL);
    e->kernels->select(
        e->backend, out, values,
        (struct selection){.rows = values.rows,
                           .to_rows = shifted(echelon, 0, pivot_cols, 0, values.rows, tile.row)});
    if (output == RREF_X)
        blank_unsolvable(echelon, tile, out);
}

static void write_matrix(const struct echelon *echelon, struct drawing d) {
    const struct process_group *group = echelon->e->group;
    bool is_packed = rref_is_packed(echelon->problem) && d.output != RREF_X;
    int output = is_packed ? rref_packed_output(d.output) : d.output;
    enum dtype type = is_packed ? DTYPE_U8 : echelon->problem->type;
    if (d.output == RREF_INVERSE && nullity(echelon) > 0) {
        group_write_blank(group, output, type, d.rows, ceil_div(d.cols, is_packed ? 8 : 1));
        return;
    }
    for (struct tiling t = tiling_start(ceil_div(d.rows, d.edge), ceil_div(d.cols, d.edge),
                                        echelon->buffer_bytes / d.square_bytes, group->io->by_columns);
         tiling_next(&t);) {
        struct range rows = clip(d.edge * t.tile.row, d.edge * t.tile.rows, d.rows);
        struct range cols = clip(d.edge * t.tile.col, d.edge * t.tile.cols, d.cols);
        struct tile tile = {rows.first, cols.first, rows.count, cols.count};
        struct tile source = source_of(echelon, d.output, tile);
        struct matrix values = gather_remainder(echelon, source);
        if (!group_is_root(group))
            continue;
        struct matrix out = in_buffer(echelon, BUFFER_TILE, d.type, tile.rows, tile.cols);
        draw(echelon, d.output, tile, out, source, values);
        if (out.type == DTYPE_BIT)
            group_deliver_bits(group, output, type, tile.row, tile.col, out);
        else
            group_deliver(group, output, tile.row, tile.col, out);
    }
}

static uint64_t determinant(const struct elimination *e) {
    uint64_t product = 1;
    for (int64_t i = 0; i < e->panel_count; i++)
        product = mod_mul(product, e->panels[i].pivot_product, e->field.prime);
    return permutation_is_odd(e->pivot_rows, e->rank) ? mod_sub(0, product, e->field.prime) : product;
}

static void write_profile(const struct echelon *echelon) {
    const struct rref_problem *problem = echelon->problem;
    const struct elimination *e = echelon->e;
    const struct tile scalar = {0, 0, 1, 1};
    const struct tile list = {0, 0, min_size(problem->rows, problem->cols), 1};
    for (int64_t i = e->rank; i < list.rows; i++)
        e->pivot_rows[i] = e->pivot_cols[i] = -1;
    group_write(e->group, RREF_RANK, scalar, &e->rank);
    group_write(e->group, RREF_PIVOT_COLS, list, e->pivot_cols);
    group_write(e->group, RREF_PIVOT_ROWS, list, e->pivot_rows);
    if (!problem->wanted[RREF_DET])
        return;
    uint64_t det = nullity(echelon) == 0 ? determinant(e) : 0;
    uint32_t narrow_det = (uint32_t)det;
    group_write(e->group, RREF_DET, scalar, problem->type == DTYPE_U32 ? (void *)&narrow_det : (void *)&det);
}

void echelon_write(const struct echelon *echelon) {
    write_profile(echelon);
    for (int i = 0; i < COUNT_OF(matrix_outputs); i++) {
        struct drawing drawing = drawing_of(echelon->problem, echelon->e->field, matrix_outputs[i]);
        if (drawing.rows > 0 && drawing.cols > 0)
            write_matrix(echelon, drawing);
    }
}
