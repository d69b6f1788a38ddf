#include "jobs/scan/pieces.h"

_Static_assert((sizeof(struct scan_total) + sizeof(uint64_t)) * SCAN_PIECE_COLS * SCAN_PIECES_ABREAST <=
                   MOST_CARRY_BYTES,
               "the carries must fit");

// A piece is whole slabs if they fit, else rows of one slab, or parts of them if they are very wide. Several
// such parts go down the slab abreast, so that the file is read nearly in order.
struct cut {
    int64_t slabs, rows, cols; // of a full piece
    int64_t along, across;     // pieces per line, and per row
};

// An element's input, id, output and share of the carry take about 32 bytes at most.
static int64_t piece_elements(const struct job *job) {
    return job->piece_bytes ? clamp_size(job->piece_bytes / 32, KIB, SCAN_PIECE_ELEMENTS)
                            : SCAN_PIECE_ELEMENTS;
}

static struct cut cut_of(const struct job *job) {
    int64_t most = piece_elements(job);
    int64_t most_cols = most / (SCAN_PIECE_ELEMENTS / SCAN_PIECE_COLS);
    int64_t length = job->derived[SCAN_LENGTH];
    int64_t inner = job->derived[SCAN_INNER];
    if (length * inner <= most)
        return (struct cut){most / (length * inner), length, inner, 1, 1};
    int64_t across = ceil_div(inner, max_size(most_cols, most / length));
    int64_t cols = ceil_div(inner, across);
    int64_t rows = min_size(most / cols, length);
    return (struct cut){1, rows, cols, ceil_div(length, rows), ceil_div(inner, cols)};
}

int64_t scan_piece_count(const struct job *job) {
    if (job->inputs[SCAN_X].rows <= piece_elements(job))
        return 1;
    struct cut cut = cut_of(job);
    return ceil_div(job->derived[SCAN_OUTER], cut.slabs) * cut.across * cut.along;
}

struct corner {
    int64_t slab, row, col;
    int64_t step; // pieces of its lines before it
};

static struct corner corner_of(const struct job *job, struct cut cut, int64_t index) {
    int64_t in_slab = index % (cut.along * cut.across);
    int64_t first_part = in_slab / (cut.along * SCAN_PIECES_ABREAST) * SCAN_PIECES_ABREAST;
    int64_t abreast = min_size(SCAN_PIECES_ABREAST, cut.across - first_part);
    int64_t in_group = in_slab - first_part * cut.along;
    int64_t step = in_group / abreast;
    return (struct corner){index / cut.along / cut.across * cut.slabs,
                           (job->options[SCAN_REVERSE] ? cut.along - 1 - step : step) * cut.rows,
                           (first_part + in_group % abreast) * cut.cols, step};
}

struct scan_call scan_call_of(const struct job *job, const struct piece *piece) {
    struct scan_call call = {.type = job->inputs[SCAN_X].type,
                             .op = (enum scan_op)job->options[SCAN_OPERATION],
                             .exclusive = job->options[SCAN_EXCLUSIVE],
                             .reverse = job->options[SCAN_REVERSE],
                             .outer = job->derived[SCAN_OUTER],
                             .length = job->derived[SCAN_LENGTH],
                             .inner = job->derived[SCAN_INNER],
                             .skips_nan =
                                 job->options[SCAN_SKIPNA] && dtype_is_real(job->inputs[SCAN_X].type),
                             .id_bytes = (int)dtype_size(job->inputs[SCAN_SEGMENTS].type),
                             .has_id_per_element = job->inputs[SCAN_SEGMENTS].tensor};
    if (piece) {
        struct cut cut = cut_of(job);
        struct corner corner = corner_of(job, cut, piece->index);
        call.outer = min_size(cut.slabs, call.outer - corner.slab);
        call.length = min_size(cut.rows, call.length - corner.row);
        call.inner = min_size(cut.cols, call.inner - corner.col);
    }
    return call;
}

struct piece scan_piece(const struct job *job, int64_t index) {
    struct cut cut = cut_of(job);
    struct corner corner = corner_of(job, cut, index);
    struct piece piece = {.index = index, .run_step = job->derived[SCAN_INNER]};
    struct scan_call call = scan_call_of(job, &piece);
    piece.first = (corner.slab * job->derived[SCAN_LENGTH] + corner.row) * piece.run_step + corner.col;
    piece.runs = cut.across > 1 ? call.length : 1;
    piece.run_length = cut.across > 1 ? call.inner : call.outer * call.length * call.inner;
    piece.along = (struct range){corner.row, call.length};
    int64_t each =
        (int64_t)(sizeof(struct scan_total) + (job->inputs[SCAN_SEGMENTS].present ? sizeof(uint64_t) : 0));
    piece.carry_bytes = corner.step > 0 ? call.inner * each : 0;
    piece.carry_offset = corner.col % (cut.cols * SCAN_PIECES_ABREAST) * each;
    return piece;
}

void scan_set_carry(struct scan_call *call, const void *carry) {
    call->carry = carry;
    call->carry_ids = carry && call->segments ? (const uint64_t *)(call->carry + call->inner) : NULL;
}

bool scan_piece_ends_lines(const struct job *job, const struct piece *piece) {
    struct cut cut = cut_of(job);
    return corner_of(job, cut, piece->index).step + 1 == cut.along;
}

// Inlined with constant `type` and `op`, which leaves one plain loop per pair.
SHARED_INLINE void fold(enum dtype type, enum scan_op op, const struct scan_call *call,
                        struct scan_total *restrict totals) {
    const void *x = call->x;
    int64_t inner = call->inner;
    int64_t step = call->reverse ? -inner : inner;
    int64_t index = call->reverse ? (call->length - 1) * inner : 0;
    if (call->segments || call->skips_nan) {
        for (int64_t done = 0; done < call->length; done++, index += step)
            for (int64_t j = 0; j < inner; j++) {
                struct scan_total total = scan_arrive(type, op, call, totals[j], 0,
                                                      call->reverse ? call->length - 1 - done : done, j);
                if (scan_overflows(type, op, total, x, index + j))
                    total.extra = 1;
                totals[j] =
                    scan_skips(type, call, index + j) ? total : scan_take(type, op, total, x, index + j);
            }
    } else if (inner == 1) { // so that the total stays in registers
        struct scan_total total = totals[0];
        for (int64_t left = call->length; left > 0; left--, index += step)
            total = scan_take(type, op, total, x, index);
        totals[0] = total;
    } else {
        for (int64_t left = call->length; left > 0; left--, index += step)
            for (int64_t j = 0; j < inner; j++)
                totals[j] = scan_take(type, op, totals[j], x, index + j);
    }
    for (int64_t j = 0; j < inner; j++)
        totals[j] = scan_carry(type, op, totals[j]);
}

SHARED_INLINE void fold_type(enum dtype type, const struct scan_call *call, struct scan_total *totals) {
    if (call->op == SCAN_SUM)
        fold(type, SCAN_SUM, call, totals);
    else if (call->op == SCAN_PROD)
        fold(type, SCAN_PROD, call, totals);
    else if (call->op == SCAN_MIN)
        fold(type, SCAN_MIN, call, totals);
    else
        fold(type, SCAN_MAX, call, totals);
}

void scan_advance_carry(const struct job *job, const struct piece *piece, const void *const *inputs,
                        void *carry) {
    if (scan_piece_ends_lines(job, piece))
        return;
    struct scan_call call = scan_call_of(job, piece);
    struct scan_total *totals = carry;
    call.x = inputs[SCAN_X];
    call.segments = job->inputs[SCAN_SEGMENTS].present ? inputs[SCAN_SEGMENTS] : NULL;
    scan_set_carry(&call, piece->carry_bytes > 0 ? carry : NULL);
    for (int64_t j = 0; j < call.inner && piece->carry_bytes == 0; j++)
        totals[j] = scan_identity(call.type, call.op);
    if (call.type == DTYPE_F32)
        fold_type(DTYPE_F32, &call, totals);
    else if (call.type == DTYPE_F64)
        fold_type(DTYPE_F64, &call, totals);
    else if (call.type == DTYPE_I64)
        fold_type(DTYPE_I64, &call, totals);
    else
        fold_type(DTYPE_U64, &call, totals);
    for (int64_t j = 0; call.segments && j < call.inner; j++)
        ((uint64_t *)(totals + call.inner))[j] = scan_id(&call, 0, call.reverse ? 0 : call.length - 1, j);
}
