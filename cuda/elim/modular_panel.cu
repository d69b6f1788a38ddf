// Gauss-Jordan on a panel over GF(p), with two launches per strip of 32 columns and one wait at the end. Each
// strip's pivot columns are replaced by its row operations, which in the end leaves the pivot block's
// inverse.
//
// pivot_strip is one block. It eliminates a window of the first 40 free rows, five to a warp and one column
// to a lane, without dividing, so that a whole strip needs one modular inverse. If a column gets no pivot,
// later rows that the winners do not span take the losers' places. Speed: the latency of one barrier per
// column.
//
// update_panel writes the next version of the panel. A block owns 64 columns of a band of rows, and a thread
// keeps one column of the pivot rows in registers. Speed: integer multiplications.
#include "cuda/elim/residues.cuh"
#include "cuda/hopper.cuh"
#include "cuda/kernels.cuh"

#include <utility>

namespace {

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

constexpr int EDGE = 64;
constexpr int GROUPS = 8; // of threads, which take a block's rows in turn
constexpr int UPDATE_THREADS = GROUPS * EDGE;
constexpr int MOST_BAND_ROWS = 136;

template <typename Word>
struct alignas(16) UpdateTiles {
    Word inverse[STRIP][STRIP];
    Word pivot_rows[STRIP][EDGE];
    Word multipliers[MOST_BAND_ROWS][STRIP];
    int col_of_row[MOST_BAND_ROWS]; // within the strip
};

template <typename Sum, typename Word>
__device__ Word dot(Word first, const Word *row, const Word (&column)[STRIP], const modulus &prime) {
    Sum sum(first);
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        sum.add(row[k], column[k]);
    return sum.reduce(prime);
}

// In its own pivot columns the strip counts as the identity, so that those become the row operations.
template <typename Word>
__device__ void load_tiles(const Panel<Word> &panel, UpdateTiles<Word> &tiles, int64_t first, int rows,
                           int64_t col, bool is_pivot_col) {
    int group = threadIdx.x / EDGE;
    int j = threadIdx.x % EDGE;
    bool inside = col < panel.from.cols;
#pragma unroll
    for (int pass = 0; pass < STRIP / GROUPS; pass++) {
        int k = pass * GROUPS + group;
        int64_t row = k < panel.cols ? panel.row_of_col[panel.col + k] : NO_PIVOT;
        tiles.pivot_rows[k][j] = is_pivot_col                ? col == panel.col + k
                                 : inside && row != NO_PIVOT ? at<Word>(panel.from, row, col)
                                                             : 0;
    }
    for (int i = threadIdx.x; i < STRIP * STRIP; i += UPDATE_THREADS)
        tiles.inverse[i / STRIP][i % STRIP] = panel.inverse[i];
    constexpr int WARPS = UPDATE_THREADS / WARP;
    Word loaded[(MOST_BAND_ROWS + WARPS - 1) / WARPS];
#pragma unroll
    for (int pass = 0; pass < COUNT_OF(loaded); pass++)
        loaded[pass] = pass * WARPS + warp_id() < rows && lane_id() < panel.cols
                           ? at<Word>(panel.from, first + pass * WARPS + warp_id(), panel.col + lane_id())
                           : 0;
#pragma unroll
    for (int pass = 0; pass < COUNT_OF(loaded); pass++)
        if (pass * WARPS + warp_id() < rows)
            tiles.multipliers[pass * WARPS + warp_id()][lane_id()] = negated(loaded[pass], panel.prime);
    if (static_cast<int>(threadIdx.x) < rows)
        tiles.col_of_row[threadIdx.x] = panel.col_of_row[first + threadIdx.x] - panel.col;
}

template <typename Sum, typename Word = typename Sum::Word>
__global__ void __launch_bounds__(UPDATE_THREADS)
    update_panel(Panel<Word> panel, int col_blocks, int band_rows) {
    UpdateTiles<Word> &tiles = *dynamic_shared<UpdateTiles<Word>>();
    int group = threadIdx.x / EDGE;
    int j = threadIdx.x % EDGE;
    int64_t col = blockIdx.x % col_blocks * EDGE + j;
    int64_t first = int64_t{blockIdx.x / col_blocks} * band_rows;
    int rows = static_cast<int>(min_size(band_rows, panel.from.rows - first));
    bool inside = col < panel.from.cols;
    await_previous_kernel();
    admit_next_kernel();
    bool is_pivot_col = col >= panel.col && col < panel.col + panel.cols && panel.row_of_col[col] != NO_PIVOT;

    load_tiles(panel, tiles, first, rows, col, is_pivot_col);
    __syncthreads();

    Word column[STRIP];
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        column[k] = tiles.pivot_rows[k][j];
    __syncthreads();
    for (int k = group; k < STRIP; k += GROUPS)
        tiles.pivot_rows[k][j] = dot<Sum>(Word{0}, tiles.inverse[k], column, panel.prime);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < STRIP; k++)
        column[k] = tiles.pivot_rows[k][j];
    constexpr int AT_ONCE = sizeof(Word) == 4 ? 6 : 2;
    for (int top = group; top < rows && inside; top += AT_ONCE * GROUPS) {
        Word old[AT_ONCE];
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++)
            old[r] = top + r * GROUPS < rows && !is_pivot_col
                         ? at<Word>(panel.from, first + top + r * GROUPS, col)
                         : 0;
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++) {
            int i = min(top + r * GROUPS, rows - 1);
            Word updated = dot<Sum>(old[r], tiles.multipliers[i], column, panel.prime);
            if (top + r * GROUPS < rows)
                at<Word>(panel.to, first + i, col) =
                    tiles.col_of_row[i] >= 0 ? tiles.pivot_rows[tiles.col_of_row[i]][j] : updated;
        }
    }
}

template <typename Sum, typename Word = typename Sum::Word>
void factor(backend *backend, modulus prime, matrix m, panel_pivots *pivots) {
    int64_t col_blocks = ceil_div(m.cols, EDGE);
    int64_t bands = max_size(1, device_of(backend).multiprocessors / col_blocks);
    int64_t band_rows = clamp_size(ceil_div(m.rows, bands), 2 * GROUPS, MOST_BAND_ROWS);
    Scratch scratch(backend);
    Panel<Word> panel = {.from = m,
                         .to = backend_matrix(backend, m.type, m.rows, m.cols),
                         .prime = prime,
                         .scaled = Scaled<Word>(prime.value)};
    panel.col_of_row = scratch.filled<int32_t>(m.rows, 0xff);
    panel.row_of_col = scratch.array<int64_t>(m.cols + 2);
    panel.inverse = scratch.array<Word>(STRIP * STRIP);
    for (; panel.col < m.cols; panel.col += STRIP) {
        panel.cols = static_cast<int>(min_size(STRIP, m.cols - panel.col));
        launch(backend, "pivot_strip", pivot_strip<Sum>, {1, SCAN_ROWS, 0, Cohort::NONE, true}, panel);
        launch(backend, "update_panel", update_panel<Sum>,
               {col_blocks * ceil_div(m.rows, band_rows), UPDATE_THREADS, sizeof(UpdateTiles<Word>),
                Cohort::NONE, true},
               panel, static_cast<int>(col_blocks), static_cast<int>(band_rows));
        std::swap(panel.from, panel.to);
    }
    if (panel.from.data != m.data)
        backend_copy(backend, m, panel.from);

    auto *found = static_cast<int64_t *>(backend_host_alloc(backend, m.cols + 2, sizeof(int64_t)));
    read_back(backend, found, panel.row_of_col, (m.cols + 2) * int64_t{sizeof(int64_t)});
    if (backend_failed(backend))
        return;
    memcpy(pivots->row_of_col, found, m.cols * sizeof(int64_t));
    pivots->product = mod_mul(found[m.cols], mod_inverse(found[m.cols + 1], prime), prime);
}

} // namespace

void gpu_factor_modular_panel(backend *backend, modulus prime, matrix panel, panel_pivots *pivots) {
    if (panel.type == DTYPE_U64)
        factor<WideSum>(backend, prime, panel, pivots);
    else if (prime.value < SHORT_SUM_PRIMES)
        factor<ShortSum>(backend, prime, panel, pivots);
    else
        factor<LongSum>(backend, prime, panel, pivots);
}
