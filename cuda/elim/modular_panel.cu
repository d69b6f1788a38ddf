// Gauss-Jordan on a panel over GF(p), with two launches per strip of columns and one wait at the end. Each
// strip's pivot columns are replaced by its row operations, which in the end leaves the pivot block's
// inverse.
#include "cuda/elim/modular_update.cuh"
#include "cuda/kernels.cuh"

#include <utility>

namespace {

using namespace modular_panel;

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
