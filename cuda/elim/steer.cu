// A step of the search for an inverse's norm. A block owns a vector. Speed: latency.
#include "cuda/elim/numbers.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 1024;

template <typename T>
__global__ void __launch_bounds__(THREADS) steer(matrix vectors, steering steering) {
    matrix column = matrix_cols(vectors, blockIdx.x, 1);
    const int32_t *exponents =
        static_cast<int>(blockIdx.x) >= steering.first_weighted ? steering.exponents : nullptr;
    finding own = {};
    for (int64_t i = threadIdx.x; i < column.rows; i += THREADS) {
        T entry = load_number<T>(column.data, column.type, i * column.stride);
        double magnitude = times_power_of_two(magnitude_of(entry), exponents ? exponents[i] : 0);
        if (!steering.to_peaks)
            own.size += magnitude;
        else if (magnitude_outranks(magnitude, own.size))
            own = {magnitude, i};
        T sign = times_power_of_two(sign_of(entry), exponents ? exponents[i] - steering.top_exponent : 0);
        store_number<T>(column.data, column.type, i * column.stride, steering.to_peaks ? 0 : sign);
    }
    finding all = {steering.to_peaks ? block_max_magnitude(own.size) : block_sum(own.size)};
    if (steering.to_peaks)
        all.peak = static_cast<int64_t>(
            ~block_max(magnitude_bits(own.size) == bits_of(all.size) ? ~static_cast<uint64_t>(own.peak) : 0));
    if (threadIdx.x > 0)
        return;
    steering.findings[blockIdx.x] = all;
    if (steering.to_peaks && column.rows > 0)
        store_number<T>(column.data, column.type, all.peak * column.stride, 1);
}

} // namespace

void gpu_steer(backend *backend, matrix vectors, steering steering) {
    Scratch scratch(backend);
    steering.exponents = scratch.copy_of(steering.exponents, vectors.rows);
    HostResult<finding> findings(backend, steering.findings, vectors.cols);
    steering.findings = findings.data;
    launch(backend, "steer", dtype_is_complex(vectors.type) ? steer<Complex<double>> : steer<double>,
           {vectors.cols, THREADS}, vectors, steering);
}
