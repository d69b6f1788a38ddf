// With few systems and many sides, several groups of threads factor the same matrix, and each takes a share
// of the columns. That changes no result, since every column is refined by itself.
#pragma once

#include "cuda/device.cuh"
#include "cuda/elim/numbers.cuh"

struct Shares {
    int count;             // of each system
    solve_report *reports; // one for each share, if there are several

    // As many as fill `places`, with about `least` columns or more.
    Shares(Scratch &scratch, const small_solve_call &call, int64_t places, int64_t cols, int64_t least)
        : count(static_cast<int>(
              max_size(min_size(places / max_size(call.count, 1), ceil_div(cols, least)), 1))),
          reports(count > 1 ? scratch.array<solve_report>(count * call.count) : nullptr) {}

    __device__ int first_col(int64_t task, int cols) const {
        return count > 1 ? static_cast<int>(task) % count * cols / count : 0;
    }
    __device__ int end_col(int64_t task, int cols) const {
        return count > 1 ? (static_cast<int>(task) % count + 1) * cols / count : cols;
    }
    __device__ int64_t problem(int64_t task) const {
        return count > 1 ? static_cast<int>(task) / count : task;
    }

    // By one thread of a share.
    __device__ void conclude(const small_solve_call &call, int64_t task, const solve_report &report) const {
        if (reports)
            reports[task] = report;
        else
            solve_conclude_or_defer(report, call.a.type, call.order, call.scalars, task);
    }
};

// After the shares' kernel.
void join_shares(backend *backend, const small_solve_call &call, const Shares &shares);

void solve_in_warps(backend *backend, const small_solve_call &call);
void solve_in_blocks(backend *backend, const small_solve_call &call);
