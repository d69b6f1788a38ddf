// Finding the pivots of a strip of 32 columns over GF(p), and their block's inverse, in one block.
//
// It eliminates a window of the first 40 free rows, five to a warp and one column to a lane, without
// dividing, so that a whole strip needs one modular inverse. If a column gets no pivot, later rows that the
// winners do not span take the losers' places. Speed: the latency of one barrier per column.
#pragma once

#include "cuda/elim/residues.cuh"
#include "cuda/hopper.cuh"

namespace modular_panel {

constexpr int STRIP = PANEL_STRIP;
constexpr int WINDOW = 40;
constexpr int WINDOW_WARPS = 8;
constexpr int OWN = WINDOW / WINDOW_WARPS; // rows of each
constexpr int SCAN_WARPS = 20;
constexpr int SCAN_ROWS = SCAN_WARPS * WARP;
constexpr int NO_PIVOT = -1;

template <typename Word>
struct Panel {
    matrix from, to;
    modulus prime;
    Scaled<Word> scaled;
    int col, cols;       // the strip
    int32_t *col_of_row; // NO_PIVOT for rows that are still free
    int64_t *row_of_col; // followed by the product of the pivots, as a numerator and a denominator
    Word *inverse;       // STRIP × STRIP, by pivot columns, with zeros for the other columns
};

// Every pivot row's pivot is `scale`, the product of the pivots as they were met. Dividing it by the product
// of its earlier values gives the product of the true pivots.
template <typename Word>
struct Outcome {
    unsigned pivot_cols;
    uint64_t winners; // slots of the window
    Word scale;
    Word earlier_scales; // on every lane but the first
};

template <typename Word>
struct Window {
    Word entries[2][WINDOW][STRIP + 1];
    Word reduced[STRIP][STRIP]; // by pivot column: the finished pivot rows
    int64_t rows[WINDOW];
    int slot_of_col[STRIP];
    unsigned wanted[SCAN_WARPS];
    Outcome<Word> outcome;
    Word inverse_scale;
};

// Which of a warp's 32 rows are free, and not spanned by the pivot rows so far.
template <typename Sum, typename Word>
__device__ unsigned wanted_rows(const Panel<Word> &panel, const Window<Word> &window, int64_t first,
                                unsigned pivot_cols, bool takes_any) {
    int64_t own = first + lane_id();
    unsigned free_rows = __ballot_sync(ALL_LANES, own < panel.from.rows && panel.col_of_row[own] == NO_PIVOT);
    if (takes_any)
        return free_rows;
    constexpr int AT_ONCE = 32 / sizeof(Word);
    bool is_checked = lane_id() < panel.cols && !(pivot_cols >> lane_id() & 1);
    unsigned wanted = 0;
    for (int top = 0; top < WARP; top += AT_ONCE) {
        if ((free_rows >> top) % (1 << AT_ONCE) == 0)
            continue;
        Word entries[AT_ONCE];
        Sum spanned[AT_ONCE];
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++)
            entries[r] = free_rows >> (top + r) & 1 && lane_id() < panel.cols
                             ? at<Word>(panel.from, first + top + r, panel.col + lane_id())
                             : 0;
        for (unsigned rest = pivot_cols; rest; rest &= rest - 1) {
            int k = __ffs(rest) - 1;
#pragma unroll
            for (int r = 0; r < AT_ONCE; r++)
                spanned[r].add(__shfl_sync(ALL_LANES, entries[r], k), window.reduced[k][lane_id()]);
        }
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++)
            wanted |= unsigned{__any_sync(ALL_LANES,
                                          is_checked && spanned[r].reduce(panel.prime) != entries[r]) != 0}
                      << (top + r);
    }
    return wanted;
}

// Appends wanted rows, in order, until the window is full or the panel ends. Returns its new count.
template <typename Sum, typename Word>
__device__ int fill_window(const Panel<Word> &panel, Window<Word> &window, int count, int64_t &scanned,
                           unsigned pivot_cols) {
    bool takes_any = scanned == 0;
    while (count < WINDOW && scanned < panel.from.rows) {
        unsigned wanted = wanted_rows<Sum>(panel, window, scanned + warp_id() * WARP, pivot_cols, takes_any);
        if (lane_id() == 0)
            window.wanted[warp_id()] = wanted;
        __syncthreads();
        int slot = count + __popc(wanted & ((1U << lane_id()) - 1));
        for (int warp = 0; warp < SCAN_WARPS; warp++) {
            slot += warp < warp_id() ? __popc(window.wanted[warp]) : 0;
            count += __popc(window.wanted[warp]);
        }
        if (wanted >> lane_id() & 1 && slot < WINDOW)
            window.rows[slot] = scanned + threadIdx.x;
        __syncthreads();
        scanned = count >= WINDOW ? window.rows[WINDOW - 1] + 1 : scanned + SCAN_ROWS;
    }
    return min(count, WINDOW);
}

template <typename Word>
__device__ int first_usable_slot(const Word (*entries)[STRIP + 1], int col, uint64_t winners) {
    uint64_t nonzero = __ballot_sync(ALL_LANES, entries[lane_id()][col] != 0);
    if ((nonzero & ~winners) == 0)
        nonzero = uint64_t{__ballot_sync(ALL_LANES,
                                         lane_id() < WINDOW - WARP && entries[WARP + lane_id()][col] != 0)}
                  << WARP;
    return __ffsll(nonzero & ~winners) - 1;
}

// By the window's warps, which leave its rows in `own`. It passes STRIP + 1 barriers.
template <typename Word>
__device__ void eliminate(const Panel<Word> &panel, Window<Word> &window, int count, Word (&own)[OWN]) {
    Outcome<Word> outcome = {0, 0, 1, 1};
    int lane = lane_id();
    int first = OWN * warp_id();
#pragma unroll
    for (int r = 0; r < OWN; r++)
        own[r] = first + r < count && lane < panel.cols
                     ? at<Word>(panel.from, window.rows[first + r], panel.col + lane)
                     : 0;
#pragma unroll 2
    for (int col = 0; col < STRIP; col++) {
        Word(*entries)[STRIP + 1] = window.entries[col % 2];
#pragma unroll
        for (int r = 0; r < OWN; r++)
            entries[first + r][lane] = own[r];
        block_barrier();
        int winner = first_usable_slot<Word>(entries, col, outcome.winners);
        if (threadIdx.x == 0)
            window.slot_of_col[col] = winner;
        if (winner < 0)
            continue;
        Word pivot = entries[winner][col];
        Word above = lane == col ? outcome.scale : entries[winner][lane];
        Word keeps = lane == col ? 0 : pivot;
        // The pivot row comes out as zero less -scale times itself.
        Word minus_scale = panel.scaled.p - outcome.scale;
#pragma unroll
        for (int r = 0; r < OWN; r++)
            own[r] = panel.scaled.cross(first + r == winner ? 0 : keeps, own[r],
                                        first + r == winner ? minus_scale : entries[first + r][col], above);
        Word next = panel.scaled.product(outcome.scale, lane == 0 ? pivot : outcome.earlier_scales);
        outcome = {outcome.pivot_cols | 1U << col, outcome.winners | uint64_t{1} << winner,
                   __shfl_sync(ALL_LANES, next, 0), next};
    }
    if (threadIdx.x == 1)
        window.outcome = outcome;
    block_barrier();
}

// Divides the pivot rows by their scale, into window.reduced.
template <typename Word>
__device__ void normalize(const Panel<Word> &panel, Window<Word> &window, const Outcome<Word> &outcome,
                          const Word (&own)[OWN]) {
    if (threadIdx.x == 0)
        window.inverse_scale = panel.scaled.divisor(outcome.scale);
    for (int k = warp_id(); k < STRIP; k += SCAN_WARPS)
        window.reduced[k][lane_id()] = 0;
    __syncthreads();
#pragma unroll
    for (int r = 0; r < OWN; r++) {
        unsigned col = __ballot_sync(ALL_LANES, window.slot_of_col[lane_id()] == OWN * warp_id() + r);
        if (col)
            window.reduced[__ffs(col) - 1][lane_id()] = panel.scaled.product(own[r], window.inverse_scale);
    }
    __syncthreads();
}

// By the first warp.
template <typename Word>
__device__ void record_pivots(const Panel<Word> &panel, const Window<Word> &window,
                              const Outcome<Word> &outcome) {
    int slot = window.slot_of_col[lane_id()];
    if (lane_id() < panel.cols)
        panel.row_of_col[panel.col + lane_id()] = slot < 0 ? NO_PIVOT : window.rows[slot];
    if (slot >= 0)
        panel.col_of_row[window.rows[slot]] = panel.col + lane_id();
    if (lane_id() < 2) {
        int64_t &total = panel.row_of_col[panel.from.cols + lane_id()];
        uint64_t factor = lane_id() == 0 ? outcome.scale : outcome.earlier_scales;
        total = static_cast<int64_t>(
            panel.col == 0 ? factor : mod_mul(static_cast<uint64_t>(total), factor, panel.prime));
    }
}

template <typename Sum, typename Word = typename Sum::Word>
__global__ void __launch_bounds__(SCAN_ROWS) pivot_strip(Panel<Word> panel) {
    __shared__ Window<Word> shared;
    Window<Word> &window = keep_address(shared);
    await_previous_kernel();
    int64_t scanned = 0;
    int count = fill_window<Sum>(panel, window, 0, scanned, 0);
    for (;;) {
        Word own[OWN] = {};
        if (warp_id() < WINDOW_WARPS)
            eliminate(panel, window, count, own);
        for (int passed = 0; passed <= STRIP && warp_id() >= WINDOW_WARPS; passed++)
            block_barrier();
        Outcome<Word> outcome = window.outcome;
        normalize(panel, window, outcome, own);
        int rank = __popc(outcome.pivot_cols);
        if (warp_id() == 0) { // the winners move to the front, in order
            int slot = window.slot_of_col[lane_id()];
            int64_t row = window.rows[max(slot, 0)];
            __syncwarp();
            if (slot >= 0) {
                slot = window.slot_of_col[lane_id()] =
                    __popcll(outcome.winners & ((uint64_t{1} << slot) - 1));
                window.rows[slot] = row;
            }
            __syncwarp();
        }
        count = rank < panel.cols ? fill_window<Sum>(panel, window, rank, scanned, outcome.pivot_cols) : rank;
        if (count > rank)
            continue;
        admit_next_kernel();
        if (warp_id() == 0)
            record_pivots(panel, window, outcome);
        for (int k = warp_id(); k < STRIP; k += SCAN_WARPS)
            panel.inverse[k * STRIP + lane_id()] =
                outcome.pivot_cols >> lane_id() & 1 ? window.reduced[k][lane_id()] : 0;
        return;
    }
}

} // namespace modular_panel
