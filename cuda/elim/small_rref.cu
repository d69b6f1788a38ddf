// Small eliminations over GF(p), many to a launch. A block owns one augmented matrix, in shared memory, and
// a warp owns a row of it at a time. Speed: two block barriers and one modular inverse per pivot.
#include "cuda/elim/residues.cuh"
#include "cuda/kernels.cuh"

namespace {

template <typename Word>
struct Augmented {
    Word *entries;
    bool *taken;
    int rows, width, stride;

    __device__ Word *row(int i) const {
        return entries + i * stride;
    }
};

// Every warp looks for itself, which saves a barrier.
template <typename Word>
__device__ int first_usable_row(const Augmented<Word> &m, int col) {
    for (int first = 0; first < m.rows; first += WARP) {
        int i = first + threadIdx.x % WARP;
        unsigned usable = __ballot_sync(ALL_LANES, i < m.rows && !m.taken[i] && m.row(i)[col] != 0);
        if (usable)
            return first + __ffs(usable) - 1;
    }
    return -1;
}

template <typename Word>
__device__ void eliminate(const Augmented<Word> &m, int pivot_row, int col, const modulus &prime) {
    Word *pivot = m.row(pivot_row);
    if (col + 1 + threadIdx.x / WARP * WARP < m.width) {
        uint64_t inverse = mod_inverse(pivot[col], prime);
        for (int j = col + 1 + threadIdx.x; j < m.width; j += blockDim.x)
            pivot[j] = static_cast<Word>(mod_mul(pivot[j], inverse, prime));
    }
    __syncthreads();
    for (int i = threadIdx.x / WARP; i < m.rows; i += blockDim.x / WARP) {
        Word *row = m.row(i);
        Word factor = row[col];
        __syncwarp();
        if (threadIdx.x % WARP == 0) {
            row[col] = i == pivot_row;
            m.taken[i] |= i == pivot_row;
        }
        for (int j = col + 1 + threadIdx.x % WARP; j < m.width && i != pivot_row && factor != 0; j += WARP)
            row[j] = subtract_product(row[j], factor, pivot[j], prime);
    }
    __syncthreads();
}

template <typename Word>
__global__ void __launch_bounds__(512) reduce_small(small_rref_call call) {
    int64_t problem = blockIdx.x;
    modulus prime = call.primes[problem];
    Augmented<Word> m = {dynamic_shared<Word>(), nullptr, static_cast<int>(call.rows),
                         static_cast<int>(call.width), static_cast<int>(call.width | 1)};
    m.taken = reinterpret_cast<bool *>(m.row(m.rows));
    for (int i = threadIdx.x; i < m.rows * m.width; i += blockDim.x)
        m.row(i / m.width)[i % m.width] =
            static_cast<Word>(small_rref_entry(&call, problem, i / m.width, i % m.width, prime));
    for (int i = threadIdx.x; i < m.rows; i += blockDim.x)
        m.taken[i] = false;
    __syncthreads();

    uint64_t product = 1;
    for (int col = 0; col < call.cols; col++) {
        int pivot_row = first_usable_row(m, col);
        if (threadIdx.x == 0)
            call.row_of_col[problem * call.cols + col] = pivot_row;
        if (pivot_row < 0)
            continue;
        product = mod_mul(product, m.row(pivot_row)[col], prime);
        eliminate(m, pivot_row, col, prime);
    }
    for (int i = threadIdx.x; i < m.rows * m.width; i += blockDim.x)
        static_cast<Word *>(call.reduced)[problem * m.rows * m.width + i] = m.row(i / m.width)[i % m.width];
    if (threadIdx.x == 0)
        call.pivot_products[problem] = product;
}

} // namespace

void gpu_small_rref(backend *backend, const small_rref_call *call) {
    int threads = static_cast<int>(clamp_size(round_up(call->rows * call->width / 8, WARP), WARP, 512));
    int64_t shared_bytes = call->rows * ((call->width | 1) * dtype_size(call->type) + 1);
    launch(backend, "reduce_small", call->type == DTYPE_U32 ? reduce_small<uint32_t> : reduce_small<uint64_t>,
           {call->count, threads, shared_bytes}, *call);
}
