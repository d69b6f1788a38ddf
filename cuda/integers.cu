// Lifting, and the cutting and joining of long coefficients.
//
// In lifting, a warp owns one row for one side, and neighbouring warps share their row. Speed: launches and
// memory for a few sides, and the caches for many. The rest have a thread for each place, coefficient or
// eight letters.
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 256;
constexpr double PRODUCTS_PER_SECOND = 2e11;

// Lane 0 gets it.
__device__ long_sum warp_dot(const int64_t *entries, const int64_t *digits, int64_t length) {
    long_sum sum = {0, 0};
#pragma unroll 4
    for (int64_t j = lane_id(); j < length; j += WARP)
        long_sum_add(&sum, long_sum_of(static_cast<int128>(entries[j]) * digits[j]));
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        auto from_above = [&](uint64_t word) { return __shfl_down_sync(ALL_LANES, word, distance); };
        uint128 middle = from_above(sum.low >> 64);
        long_sum_add(&sum, {middle << 64 | from_above(sum.low), static_cast<int64_t>(from_above(sum.high))});
    }
    return sum;
}

template <typename Visit>
__device__ void visit_rows_and_sides(int64_t rows, int64_t sides, Visit visit) {
    for (int64_t task = grid_thread() / WARP; task < rows * sides; task += grid_threads() / WARP) {
        int64_t first = task / (rows * LIFTING_SIDE_BLOCK) * LIFTING_SIDE_BLOCK;
        int64_t block = min_size(sides - first, LIFTING_SIDE_BLOCK);
        int64_t within = task - first * rows;
        visit(within / block, first + within % block);
    }
}

__global__ void __launch_bounds__(THREADS) find_digits(const lifting_call call, int64_t *digits) {
    visit_rows_and_sides(call.rank, call.sides, [&](int64_t row, int64_t side) {
        long_sum dot = warp_dot(call.inverse + row * call.rank, call.residues + side * call.rank, call.rank);
        if (lane_id() == 0)
            digits[side * call.rank + row] = lifting_digit(&call, dot);
    });
}

__global__ void __launch_bounds__(THREADS) step_residuals(const lifting_call call, const int64_t *digits) {
    visit_rows_and_sides(call.rows, call.sides, [&](int64_t row, int64_t side) {
        uint64_t *residual = call.residuals + (side * call.rows + row) * call.words;
        residual_step step = {};
        for (int64_t w = 0, plane = call.first_plane[row]; w < call.words; w++, plane++) {
            long_sum dot = {0, 0};
            if (plane < call.first_plane[row + 1])
                dot = warp_dot(call.planes + plane * call.rank, digits + side * call.rank, call.rank);
            if (lane_id() == 0)
                residual_step_word(&call, &step, residual + w, dot);
        }
        if (lane_id() == 0)
            residual_step_end(&call, side, row);
    });
}

__global__ void __launch_bounds__(THREADS) split_places(const splitting_call call) {
    for (int64_t place = grid_thread(); place < call.count * call.slot; place += grid_threads())
        split_at(&call, place);
}

__global__ void __launch_bounds__(THREADS) join_coefficients(const joining_call call) {
    for (int64_t index = grid_thread(); index < call.problems * call.coefficients; index += grid_threads())
        join_at(&call, index);
}

__global__ void __launch_bounds__(THREADS) spell_coefficients(const joining_call call, int64_t count) {
    for (int64_t task = grid_thread(); task < count; task += grid_threads()) {
        int64_t index = 8 * task / call.text_bytes;
        const spelling spelling = call.spellings[index];
        uint64_t letters = 0;
        for (int i = 0; i < 8; i++)
            letters |= static_cast<uint64_t>(spelled_letter(spelling, call.magnitudes + index * call.words,
                                                            8 * task + i - index * call.text_bytes))
                       << 8 * i;
        reinterpret_cast<uint64_t *>(call.text)[task] = letters;
    }
}

void lift(backend *backend, const lifting_call *call) {
    double products = static_cast<double>(call->sides * call->rows) * call->rank * call->words;
    for (int64_t step = 0; step < call->steps && pace(backend, products / PRODUCTS_PER_SECOND); step++) {
        int64_t *digits = call->digits + step * call->sides * call->rank;
        launch(backend, "find_digits", find_digits, striding_grid(backend, call->sides * call->rank * WARP),
               *call, digits);
        launch(backend, "step_residuals", step_residuals,
               striding_grid(backend, call->sides * call->rows * WARP), *call, digits);
    }
}

void split(backend *backend, const splitting_call *call) {
    launch(backend, "split_places", split_places, striding_grid(backend, call->count * call->slot), *call);
}

void join(backend *backend, const joining_call *call) {
    int64_t count = call->problems * call->coefficients;
    int64_t tasks = count * call->text_bytes / 8;
    launch(backend, "join_coefficients", join_coefficients, striding_grid(backend, count), *call);
    launch(backend, "spell_coefficients", spell_coefficients, striding_grid(backend, tasks), *call, tasks);
}

} // namespace

const integer_kernels gpu_integer_kernels = {lift, split, join};
