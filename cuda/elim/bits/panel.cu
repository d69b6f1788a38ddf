// A panel over GF(2) is one block's, in shared memory if it fits.
#include "cuda/elim/bits/block.cuh"
#include "cuda/elim/block_memory.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 1024;

struct Layout {
    BlockMemory memory;
    Region lists, copy; // the panel stays where it is unless its copy is shared
};

__device__ void copy_words(matrix to, matrix from, int words) {
    for (int i = threadIdx.x; i < to.rows * words; i += THREADS)
        static_cast<uint32_t *>(matrix_row(to, i / words))[i % words] =
            static_cast<uint32_t *>(matrix_row(from, i / words))[i % words];
}

__global__ void __launch_bounds__(THREADS) factor_bits(matrix panel, Layout layout, int64_t *row_of_col) {
    int cols = static_cast<int>(panel.cols);
    int words = (cols + WARP - 1) / WARP;
    int32_t *lists = layout.memory.find<int32_t>(layout.lists);
    BitBlock block = {
        panel, cols, lists + cols, lists, reinterpret_cast<uint32_t *>(lists + cols + panel.rows),
        true,  true};
    for (int i = threadIdx.x; i < cols + panel.rows; i += THREADS)
        lists[i] = NO_PIVOT;
    if (layout.copy.is_shared) {
        block.m.data = layout.memory.find<uint32_t>(layout.copy);
        block.m.stride = WARP * (words | 1);
        copy_words(block.m, panel, words);
    }
    eliminate_bits(block);
    if (layout.copy.is_shared)
        copy_words(panel, block.m, words);
    for (int j = threadIdx.x; j < cols; j += THREADS)
        row_of_col[j] = block.row_of_col[j];
}

} // namespace

void gpu_factor_bit_panel(backend *backend, matrix panel, int64_t *row_of_col) {
    if (panel.rows > INT32_MAX / 2)
        backend_fail(backend, STATUS_TOO_LARGE, "a panel has more than 2^30 candidate rows");
    int64_t limit = device_of(backend).shared_bytes;
    int64_t copy_bytes = panel.rows * (ceil_div(panel.cols, WARP) | 1) * int64_t{sizeof(uint32_t)};
    Layout layout = {{nullptr, BitBlock::shared_bytes(panel.cols)}};
    layout.lists = layout.memory.take_within(limit, (panel.cols + 2 * panel.rows) * int64_t{sizeof(int32_t)});
    if (layout.memory.shared_bytes + copy_bytes + 16 <= limit)
        layout.copy = layout.memory.take(true, copy_bytes);
    Scratch scratch(backend);
    if (layout.memory.workspace_bytes > 0)
        layout.memory.workspace = scratch.array<char>(layout.memory.workspace_bytes);
    HostResult<int64_t> found(backend, row_of_col, panel.cols);
    launch(backend, "factor_bits", factor_bits, {1, THREADS, layout.memory.shared_bytes}, panel, layout,
           found.data);
}
