// Choosing the kernel for a batch of systems, and joining the reports of their shares.
#include "cuda/elim/batch/shares.cuh"
#include "cuda/kernels.cuh"

namespace {

// A warp takes a system.
__global__ void join_reports(small_solve_call call, Shares shares) {
    const solve_report *reports = shares.reports + blockIdx.x * shares.count;
    solve_report report = reports[0];
    for (int share = lane_id(); share < shares.count; share += WARP) {
        report.backward_error = max_or_nan(report.backward_error, reports[share].backward_error);
        report.inverse_error = max_or_nan(report.inverse_error, reports[share].inverse_error);
    }
    report.backward_error = warp_max_magnitude(report.backward_error);
    report.inverse_error = warp_max_magnitude(report.inverse_error);
    if (lane_id() == 0)
        solve_conclude_or_defer(report, call.a.type, call.order, call.scalars, blockIdx.x);
}

} // namespace

void join_shares(backend *backend, const small_solve_call &call, const Shares &shares) {
    if (shares.reports)
        launch(backend, "join_reports", join_reports, {call.count, WARP}, call, shares);
}

int64_t gpu_small_solve_order(dtype type, int64_t count) {
    int64_t most = dtype_size(type) <= 8 ? BLOCK_SOLVE_ORDER : BLOCK_SOLVE_ORDER / 2;
    return min_size(most,
                    LONE_BLOCK_ORDER / dtype_parts(type) + BLOCK_ORDER_PER_SYSTEM * min_size(count, most));
}

void gpu_small_solve(backend *backend, const small_solve_call *call) {
    if (call->order <= WARP)
        solve_in_warps(backend, *call);
    else
        solve_in_blocks(backend, *call);
}
