#include "core/kernels/bits.h"

#include "core/backend.h"

struct bit_moves bit_moves_plan(struct backend *backend, const int64_t *to_cols, const int64_t *from_cols,
                                int64_t cols) {
    struct bit_moves moves = {ceil_div(to_cols && cols > 0 ? to_cols[cols - 1] + 1 : cols, WORD_BITS)};
    moves.first_runs = backend_host_scratch(backend, moves.words + 1, sizeof *moves.first_runs);
    moves.runs = backend_host_scratch(backend, cols, sizeof *moves.runs);
    if (backend_failed(backend))
        return (struct bit_moves){0};
    int64_t count = 0;
    int64_t word = 0;
    for (int64_t j = 0, last_to = 0, last_from = 0; j < cols; j++) {
        int64_t to = to_cols ? to_cols[j] : j;
        int64_t from = from_cols ? from_cols[j] : j;
        while (word <= to / WORD_BITS)
            moves.first_runs[word++] = count;
        if (j > 0 && to == last_to + 1 && from == last_from + 1 && to % WORD_BITS && from % WORD_BITS)
            moves.runs[count - 1].length++;
        else
            moves.runs[count++] =
                (struct bit_run){from / WORD_BITS, (int16_t)(from % WORD_BITS), (int16_t)(to % WORD_BITS), 1};
        last_to = to;
        last_from = from;
    }
    moves.first_runs[moves.words] = count;
    return moves;
}
