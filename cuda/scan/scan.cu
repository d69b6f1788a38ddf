// Scans make one pass over memory, with sums in an order that depends on the shape alone. This picks the
// kernel.
#include "cuda/kernels.cuh"
#include "cuda/scan/tile.cuh"

namespace {

int strip_cols(const scan_call &call, int run) {
    int64_t with_whole_lines = SCAN_TILE_THREADS / ceil_div(call.length, run);
    int64_t widest =
        call.outer >= SCAN_MANY_SLABS ? SCAN_TILE_THREADS : max_size(with_whole_lines, SCAN_FLAT_COLS);
    int64_t strip = SCAN_STRIP_BYTES / dtype_size(call.type);
    return static_cast<int>(call.inner <= widest ? call.inner
                                                 : ceil_div(call.inner, ceil_div(call.inner, strip)));
}

Tiles cut_tiles(const scan_call &call, int run) {
    Tiles tiles = {.cols = strip_cols(call, run)};
    tiles.runs = SCAN_TILE_THREADS / tiles.cols;
    tiles.rows = tiles.runs * run;
    if (call.length <= tiles.rows) {
        tiles.rows -= static_cast<int>(tiles.rows % call.length);
        tiles.runs = static_cast<int>(ceil_div(tiles.rows, run));
    }
    tiles.col_divider = static_cast<unsigned>(ceil_div(1 << 16, tiles.cols));
    for (int64_t row = 0; row < 32; row += call.length)
        tiles.line_starts |= 1U << row;
    tiles.down = ceil_div(call.outer * call.length, tiles.rows);
    tiles.across = static_cast<unsigned>(ceil_div(call.inner, tiles.cols));
    tiles.log_radix = static_cast<int>(clamp_size(ceil_log2(tiles.runs) + 1, 2, SCAN_MOST_LOG_RADIX));
    return tiles;
}

void make_tree(Scratch &scratch, int parts, Tiles *tiles) {
    int64_t nodes = 0;
    for (int64_t down = tiles->down; down > 0; down >>= tiles->log_radix)
        nodes += down + 1;
    int64_t slots = nodes * tiles->across * tiles->cols * parts;
    tiles->tails = scratch.filled<ulonglong2>(slots + 1, 0);
    tiles->ticket = tiles->tails ? reinterpret_cast<unsigned *>(tiles->tails + slots) : nullptr;
}

void scan_by_tiles(backend *backend, const scan_call &call) {
    int size = static_cast<int>(dtype_size(call.type));
    int vector = VECTOR_BYTES / size;
    int run = size == 4 ? RUN<float> : RUN<double>;
    Tiles tiles = cut_tiles(call, run);
    bool is_flat = tiles.across == 1;
    tiles.stride = tiles.cols + (is_flat ? 0 : vector - 1);
    tiles.stride += static_cast<int>((call.inner - tiles.stride) & (vector - 1));
    Grid grid = {tiles.down * tiles.across, static_cast<int>(round_up(tiles.runs * tiles.cols, WARP)),
                 size * tiles.runs * run * tiles.stride + 3 * VECTOR_BYTES};
    if (is_plain(call) && is_flat && call.length > tiles.rows && call.outer >= SCAN_MANY_SLABS) {
        grid.blocks = call.outer;
        gpu_scan_slabs(backend, call, tiles, grid);
        return;
    }
    Scratch scratch(backend);
    if (call.length > tiles.rows)
        make_tree(scratch, scan_uses_extra(call.type, call.op) ? 2 : 1, &tiles);
    if (call.segments)
        gpu_scan_mark_segments(backend, scratch, call, &tiles, grid);
    (is_flat ? gpu_scan_flat_tiles : gpu_scan_strips)(backend, call, tiles, grid);
}

} // namespace

void gpu_scan(backend *backend, const scan_call *call) {
    bool has_many_lines = call->outer * call->inner >= SCAN_WALK_LINES || call->length <= SCAN_WALK_LENGTH;
    bool suits_tiles = call->inner <= SCAN_TILE_THREADS &&
                       (call->outer >= SCAN_MANY_SLABS || call->length <= SCAN_WALK_LENGTH);
    HostResult<bool> has_wrapped(backend, call->has_wrapped, 1);
    has_wrapped.clear();
    scan_call on_device = *call;
    on_device.has_wrapped = has_wrapped.data;
    (is_plain(*call) && has_many_lines && !suits_tiles ? gpu_scan_by_lines : scan_by_tiles)(backend,
                                                                                            on_device);
}
