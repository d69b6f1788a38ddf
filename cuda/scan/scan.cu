// Scans make one pass over memory, with sums in an order that depends on the shape alone.
#include "cuda/kernels.cuh"
#include "cuda/scan/monoid.cuh"

void gpu_scan(backend *backend, const scan_call *call) {
    bool has_many_lines = call->outer * call->inner >= SCAN_WALK_LINES || call->length <= SCAN_WALK_LENGTH;
    int64_t row_bytes = call->inner * dtype_size(call->type);
    bool is_wide =
        call->length > SCAN_WALK_LENGTH ? row_bytes >= SCAN_WALK_ROW_BYTES : call->inner > SCAN_TILE_THREADS;
    (has_many_lines && is_wide ? gpu_scan_by_lines : gpu_scan_by_tiles)(backend, *call);
}
