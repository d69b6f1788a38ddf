#include "jobs/scan/overflow.h"

#include "jobs/scan/pieces.h"

enum { NONE = -1 };

// The first element that takes a total out of range, among the first `rows` of each line. On the host.
static int64_t find_overflow(struct scan_call call, int64_t rows, struct scan_total *totals) {
    for (int64_t slab = 0; slab < call.outer; slab++) {
        for (int64_t j = 0; j < call.inner; j++)
            totals[j] = call.carry ? call.carry[j] : scan_identity(call.type, call.op);
        for (int64_t row = 0; row < rows; row++) {
            int64_t first = (slab * call.length + (call.reverse ? call.length - 1 - row : row)) * call.inner;
            for (int64_t j = 0; j < call.inner; j++) {
                if (scan_overflows(call.type, call.op, totals[j], call.x, first + j))
                    return first + j;
                totals[j] = scan_take(call.type, call.op, totals[j], call.x, first + j);
            }
        }
    }
    return NONE;
}

void scan_reject_overflow(struct backend *backend, const struct batch *batch, struct scan_call call) {
    const struct piece *piece = batch->piece;
    int64_t bytes = call.outer * call.length * call.inner * dtype_size(call.type);
    struct scan_total *totals = backend_host_scratch(backend, call.inner, sizeof *totals);
    if (backend->is_gpu) {
        void *x = backend_host_scratch(backend, bytes, 1);
        backend_fetch(backend, x, call.x, bytes);
        call.x = x;
    }
    if (backend_failed(backend))
        return;
    call.carry = batch->carry;
    bool drops_last_total = call.exclusive && (!piece || scan_piece_ends_lines(batch->job, piece));
    int64_t index = find_overflow(call, call.length - drops_last_total, totals);
    if (index == NONE)
        return;
    if (piece)
        index = piece->first + index / piece->run_length * piece->run_step + index % piece->run_length;
    verdicts_reject_input(
        batch->verdicts, 0, SCAN_X, index,
        phrase_format(
            "the %s up to here does not fit %s; use floats, or set overflow = \"wrap\" for its low 64 bits",
            call.op == SCAN_SUM ? "sum" : "product", call.type == DTYPE_I64 ? "int64" : "uint64"));
}
