#include "jobs/scan/pieces.h"

_Static_assert(SCAN_PIECE_COLS * sizeof(struct scan_total) <= MOST_CARRY_BYTES, "a carry must fit");

// A piece is whole slabs if they fit, else rows of one slab, or parts of them if they are very wide. The
// pieces of a line follow each other.
struct cut {
    int64_t slabs, rows, cols; // of a full piece
    int64_t along, across;     // pieces per line, and per row
};

static struct cut cut_of(const struct job *job) {
    int64_t length = job->derived[SCAN_LENGTH];
    int64_t inner = job->derived[SCAN_INNER];
    if (length * inner <= SCAN_PIECE_ELEMENTS)
        return (struct cut){SCAN_PIECE_ELEMENTS / (length * inner), length, inner, 1, 1};
    int64_t across = ceil_div(inner, max_size(SCAN_PIECE_COLS, SCAN_PIECE_ELEMENTS / length));
    int64_t cols = ceil_div(inner, across);
    int64_t rows = min_size(SCAN_PIECE_ELEMENTS / cols, length);
    return (struct cut){1, rows, cols, ceil_div(length, rows), ceil_div(inner, cols)};
}

int64_t scan_piece_count(const struct job *job) {
    if (job->inputs[SCAN_X].rows <= SCAN_PIECE_ELEMENTS)
        return 1;
    struct cut cut = cut_of(job);
    return ceil_div(job->derived[SCAN_OUTER], cut.slabs) * cut.across * cut.along;
}

struct corner {
    int64_t slab, row, col;
};

static struct corner corner_of(const struct job *job, struct cut cut, int64_t index) {
    int64_t step = index % cut.along;
    return (struct corner){index / cut.along / cut.across * cut.slabs,
                           (job->options[SCAN_REVERSE] ? cut.along - 1 - step : step) * cut.rows,
                           index / cut.along % cut.across * cut.cols};
}

struct scan_call scan_call_of(const struct job *job, const struct piece *piece) {
    struct scan_call call = {.type = job->inputs[SCAN_X].type,
                             .op = (enum scan_op)job->options[SCAN_OPERATION],
                             .exclusive = job->options[SCAN_EXCLUSIVE],
                             .reverse = job->options[SCAN_REVERSE],
                             .outer = job->derived[SCAN_OUTER],
                             .length = job->derived[SCAN_LENGTH],
                             .inner = job->derived[SCAN_INNER]};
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
    piece.carry_bytes = index % cut.along > 0 ? call.inner * (int64_t)sizeof(struct scan_total) : 0;
    return piece;
}

// Inlined with constant `type` and `op`, which leaves one plain loop per pair.
SHARED_INLINE void fold(enum dtype type, enum scan_op op, const struct scan_call *call,
                        struct scan_total *restrict totals) {
    const void *x = call->x;
    int64_t inner = call->inner;
    int64_t step = call->reverse ? -inner : inner;
    int64_t index = call->reverse ? (call->length - 1) * inner : 0;
    if (inner == 1) { // so that the total stays in registers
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

void scan_advance_carry(const struct job *job, const struct piece *piece, const void *input, void *carry) {
    if ((piece->index + 1) % cut_of(job).along == 0)
        return; // its lines end here
    struct scan_call call = scan_call_of(job, piece);
    struct scan_total *totals = carry;
    call.x = input;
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
}
