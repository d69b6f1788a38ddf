// Scans make one pass over memory, with sums in an order that depends on the shape alone.
#include "cuda/kernels.cuh"
#include "cuda/scan/monoid.cuh"

void gpu_scan(backend *backend, const scan_call *call) {
    bool has_many_lines = call->outer * call->inner >= SCAN_WALK_LINES || call->length <= SCAN_WALK_LENGTH;
    bool suits_tiles = call->inner <= SCAN_TILE_THREADS &&
                       (call->outer >= SCAN_MANY_SLABS || call->length <= SCAN_WALK_LENGTH);
    (has_many_lines && !suits_tiles ? gpu_scan_by_lines : gpu_scan_by_tiles)(backend, *call);
}
