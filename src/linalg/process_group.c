#include "linalg/process_group.h"

#include <string.h>

int64_t group_rows_before(const struct process_group *group, int rank, int64_t row) {
    int64_t round = (int64_t)ROW_BLOCK * group->comm->size;
    return row / round * ROW_BLOCK + clamp_size(row % round - (int64_t)rank * ROW_BLOCK, 0, ROW_BLOCK);
}

int64_t group_global_row(const struct process_group *group, int64_t local) {
    return (local / ROW_BLOCK * group->comm->size + group->comm->rank) * ROW_BLOCK + local % ROW_BLOCK;
}

struct matrix group_staging(const struct process_group *group, enum staging which, enum dtype type,
                            int64_t rows, int64_t cols) {
    return matrix_dense(group->backend->staging[which], type, rows, cols);
}

bool group_agree(const struct process_group *group) {
    struct backend *backend = group->backend;
    for (int i = 0; i < STAGING_BUFFERS; i++)
        backend_staging(backend, i);
    backend->ops->finish(backend);
    int first = comm_first_rank(group->comm, backend_failed(backend));
    if (first < 0)
        return true;
    struct fault fault = backend->fault;
    comm_broadcast(group->comm, first, &fault, sizeof fault);
    backend_fail(backend, fault.status, "on rank %d: %s", first, fault.text);
    return false;
}

void group_send(const struct process_group *group, int to, struct matrix m) {
    group->comm->bytes_sent += matrix_bytes(m);
    group->comm->blocks->send(group->comm, group->backend, to, matrix_of_words(m));
}

void group_receive(const struct process_group *group, int from, struct matrix m) {
    group->comm->blocks->receive(group->comm, group->backend, from, matrix_of_words(m));
}

void group_broadcast(const struct process_group *group, int root, struct matrix m) {
    comm_count_collective(group->comm, matrix_bytes(m));
    group->comm->blocks->broadcast(group->comm, group->backend, root, matrix_of_words(m));
}

void group_gather_rows(const struct process_group *group, struct matrix stack, const int64_t *rows_of_rank) {
    stack.rows = 0;
    for (int rank = 0; rank < group->comm->size; rank++)
        stack.rows += rows_of_rank[rank];
    comm_count_collective(group->comm, matrix_bytes(stack));
    group->comm->blocks->gather_rows(group->comm, group->backend, matrix_of_words(stack), rows_of_rank);
}

bool group_all(const struct process_group *group, bool holds) {
    return group_agree(group) && comm_first_rank(group->comm, !holds) < 0;
}

void group_sum(const struct process_group *group, struct matrix m) {
    struct matrix host = group_staging(group, STAGING_MESSAGE, m.type, m.rows, m.cols);
    double *sums = group->backend->staging[STAGING_ROWS];
    int64_t parts = m.rows * m.cols * dtype_parts(m.type);
    backend_transfer(group->backend, host, m);
    for (int64_t i = 0; i < parts; i++)
        sums[i] = load_real(host.data, dtype_of_part(m.type), i);
    comm_sum(group->comm, sums, parts);
    for (int64_t i = 0; i < parts; i++)
        store_real(host.data, dtype_of_part(m.type), i, sums[i]);
    backend_transfer(group->backend, m, host);
}

// Moving inputs from the root's io to the ranks, and outputs back to it.

void group_write(const struct process_group *group, int output, struct tile tile, const void *data) {
    if (!group_is_root(group) || backend_failed(group->backend))
        return;
    if (!group->io->write(group->io->context, output, tile, data))
        backend_fail(group->backend, STATUS_FAILED, "an output could not be written");
}

void group_write_blank(const struct process_group *group, int output, enum dtype type, int64_t rows,
                       int64_t cols) {
    for (struct tiling t = tiling_start(rows, cols, tile_elements(type), group->io->by_columns);
         tiling_next(&t);) {
        struct matrix blank = group_staging(group, STAGING_OUTPUT, type, t.tile.rows, t.tile.cols);
        matrix_blank(blank);
        group_write(group, output, t.tile, blank.data);
    }
}

static void deliver_tiles(const struct process_group *group, int output, struct tile place, struct matrix m) {
    for (struct tiling t = tiling_start(m.rows, m.cols, tile_elements(m.type), group->io->by_columns);
         group_is_root(group) && tiling_next(&t);) {
        struct matrix host = group_staging(group, STAGING_OUTPUT, m.type, t.tile.rows, t.tile.cols);
        backend_transfer(group->backend, host, matrix_tile(m, t.tile));
        group_write(group, output,
                    (struct tile){place.row + t.tile.row, place.col + t.tile.col, t.tile.rows, t.tile.cols},
                    host.data);
    }
}

void group_deliver(const struct process_group *group, int output, int64_t row, int64_t col, struct matrix m) {
    struct matrix resident = group->io->resident_outputs[output];
    struct tile place = {row, col, m.rows, m.cols};
    if (resident.data)
        backend_transfer(group->backend, matrix_tile(resident, place), m);
    else
        deliver_tiles(group, output, place, m);
}

// Where some bits lie in an input or output of that type.
static struct tile tile_of_bits(enum dtype type, struct tile bits) {
    return type == DTYPE_U8 ? (struct tile){bits.row, bits.col / 8, bits.rows, ceil_div(bits.cols, 8)} : bits;
}

void group_deliver_bits(const struct process_group *group, int output, enum dtype type, int64_t row,
                        int64_t col, struct matrix m) {
    struct backend *backend = group->backend;
    struct tile place = tile_of_bits(type, (struct tile){row, col, m.rows, m.cols});
    if (group->io->is_on_backend[output]) {
        backend->ops->elim->expand_bits(backend, matrix_tile(group->io->resident_outputs[output], place), m);
        return;
    }
    struct allocation *mark = backend_mark(backend);
    void *buffer = backend_alloc(backend, min_size(place.rows * place.cols, TILE_ELEMENTS), dtype_size(type));
    int64_t capacity = TILE_ELEMENTS * (type == DTYPE_U8 ? 8 : 1);
    for (struct tiling t = tiling_aligned(m.rows, m.cols, capacity, group->io->by_columns, WORD_BITS);
         buffer && tiling_next(&t);) {
        struct tile part = tile_of_bits(type, t.tile);
        struct matrix expanded = matrix_dense(buffer, type, part.rows, part.cols);
        backend->ops->elim->expand_bits(backend, expanded, matrix_tile(m, t.tile));
        group_deliver(group, output, place.row + part.row, place.col + part.col, expanded);
    }
    backend_release(backend, mark);
}

static struct matrix read_tile(const struct process_group *group, struct input_columns from,
                               struct tile tile) {
    struct matrix host = group_staging(group, STAGING_ROWS, from.type, tile.rows, tile.cols);
    tile.row += from.row;
    tile.col += from.col;
    backend_heed_stop(group->backend);
    if (group_is_root(group) && !backend_failed(group->backend) &&
        !group->io->read(group->io->context, from.input, tile, host.data))
        backend_fail(group->backend, STATUS_FAILED, "an input could not be read");
    return host;
}

// For a matrix that gets it as entries of that type.
static struct tiling input_tiling(const struct process_group *group, struct input_columns from,
                                  enum dtype type) {
    return tiling_aligned(from.rows, from.cols, tile_elements(from.type),
                          group->io->by_columns != group->io->reads_across[from.input], dtype_unit(type));
}

void group_check_input(const struct process_group *group, struct input_columns from) {
    if (group->io->resident_inputs[from.input].data)
        return;
    for (struct tiling t = input_tiling(group, from, from.type); tiling_next(&t);)
        read_tile(group, from, t.tile);
}

static struct matrix pack_rows(const struct process_group *group, int rank, struct matrix host,
                               int64_t first_row) {
    struct matrix packed = group_staging(group, STAGING_MESSAGE, host.type, 0, host.cols);
    size_t row_bytes = (size_t)(host.cols * dtype_size(host.type));
    for (int64_t i = 0; i < host.rows; i++)
        if (group_owner(group, first_row + i) == rank)
            memcpy(matrix_row(packed, packed.rows++), matrix_row(host, i), row_bytes);
    return packed;
}

// Returns this rank's rows of the root's tile.
static struct matrix deal_tile(const struct process_group *group, struct matrix host, int64_t first_row,
                               int64_t my_rows) {
    if (group->comm->size == 1)
        return host;
    if (!group_is_root(group)) {
        struct matrix mine = group_staging(group, STAGING_MESSAGE, host.type, my_rows, host.cols);
        comm_receive(group->comm, ROOT, TAG_DATA, mine.data, matrix_bytes(mine));
        return mine;
    }
    for (int rank = ROOT + 1; rank < group->comm->size; rank++) {
        struct matrix packed = pack_rows(group, rank, host, first_row);
        comm_send(group->comm, rank, TAG_DATA, packed.data, matrix_bytes(packed));
    }
    return pack_rows(group, ROOT, host, first_row);
}

// With a prime, `integers` holds a tile as it is read, and `local` gets its residues.
static void stream_rows(const struct process_group *group, struct input_columns from, struct matrix local,
                        const struct modulus *prime, void *integers) {
    struct backend *backend = group->backend;
    for (struct tiling t = input_tiling(group, from, local.type); tiling_next(&t);) {
        int64_t first = group_rows_before(group, group->comm->rank, t.tile.row);
        int64_t rows = group_rows_before(group, group->comm->rank, t.tile.row + t.tile.rows) - first;
        struct matrix mine = deal_tile(group, read_tile(group, from, t.tile), t.tile.row, rows);
        int64_t each = from.type == DTYPE_U8 ? 8 : 1; // columns of `local`
        struct matrix place = matrix_block(local, first, each * t.tile.col, rows,
                                           min_size(each * t.tile.cols, local.cols - each * t.tile.col));
        struct matrix as_read = prime ? matrix_dense(integers, from.type, rows, t.tile.cols) : place;
        backend_transfer(backend, as_read, mine);
        if (prime)
            backend->ops->elim->reduce(backend, *prime, place, as_read);
    }
}

void group_scatter(const struct process_group *group, struct input_columns from, struct matrix local) {
    struct matrix resident = group->io->resident_inputs[from.input];
    if (resident.data)
        backend_copy(group->backend, local, matrix_cols(resident, from.col, from.cols));
    else
        stream_rows(group, from, local, NULL, NULL);
}

void group_scatter_residues(const struct process_group *group, struct input_columns from, struct matrix local,
                            struct modulus prime) {
    struct backend *backend = group->backend;
    struct matrix resident = group->io->resident_inputs[from.input];
    if (resident.data) {
        backend->ops->elim->reduce(backend, prime, local, matrix_cols(resident, from.col, from.cols));
        return;
    }
    struct allocation *mark = backend_mark(backend);
    stream_rows(
        group, from, local, &prime,
        backend_alloc(backend, min_size(local.rows * from.cols, TILE_ELEMENTS), dtype_size(from.type)));
    backend_release(backend, mark);
}

struct matrix group_load_input(const struct process_group *group, struct input_columns from) {
    struct matrix resident = group->io->resident_inputs[from.input];
    if (resident.data)
        return matrix_cols(resident, from.col, from.cols);
    int64_t depth = from.depth ? from.depth : 1;
    from.rows /= depth;
    int64_t rows = group_rows_before(group, group->comm->rank, from.rows);
    struct matrix local = backend_matrix(group->backend, from.type, depth * rows, from.cols);
    for (int64_t i = 0; i < depth && group_agree(group); i++, from.row += from.rows)
        stream_rows(group, from, matrix_rows(local, i * rows, rows), NULL, NULL);
    return local;
}
