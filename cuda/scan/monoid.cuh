// A scan's type and operation as one template argument.
#pragma once

#include "cuda/device.cuh"

#include <type_traits>

template <dtype TYPE, scan_op OP>
struct Monoid {
    using Word =
        std::conditional_t<TYPE == DTYPE_F32, float, std::conditional_t<TYPE == DTYPE_F64, double, uint64_t>>;

    static constexpr bool IS_REAL = TYPE == DTYPE_F32 || TYPE == DTYPE_F64;
    static constexpr bool CAN_WRAP = !IS_REAL && (OP == SCAN_SUM || OP == SCAN_PROD);
    // 64-bit words in a total; see scan_uses_extra.
    static constexpr int PARTS =
        (TYPE == DTYPE_F64 && OP == SCAN_SUM) || (IS_REAL && OP == SCAN_PROD) ? 2 : 1;

    static __device__ scan_total identity() {
        return scan_identity(TYPE, OP);
    }
    static __device__ scan_total join(scan_total a, scan_total b) {
        return scan_combine(TYPE, OP, a, b);
    }
    static __device__ scan_total take(scan_total total, Word word) {
        return scan_take(TYPE, OP, total, &word, 0);
    }
    static __device__ scan_total step(bool exclusive, scan_total total, Word word, Word *out) {
        scan_total next = take(total, word);
        scan_store(TYPE, OP, out, 0, exclusive ? total : next);
        return next;
    }
    static __device__ bool wraps(scan_total total, Word word) {
        return scan_overflows(TYPE, OP, total, &word, 0);
    }
    static __device__ uint64_t part(scan_total total, int index) {
        return index == 0 ? total.integer : bits_of(total.extra);
    }
    template <typename Part>
    static __device__ scan_total of_parts(Part part) {
        scan_total total;
        total.integer = part(0);
        total.extra = PARTS == 2 ? from_bits<double>(part(PARTS - 1)) : 0;
        return total;
    }
};

// In kernels, call.has_wrapped points to memory that the GPU can write.
__device__ inline void report_wrap(const scan_call &call, bool has_wrapped) {
    if (has_wrapped && call.has_wrapped)
        *call.has_wrapped = true;
}

template <dtype TYPE, typename Action>
void with_operation(scan_op op, Action action) {
    if (op == SCAN_SUM)
        action(Monoid<TYPE, SCAN_SUM>{});
    else if (op == SCAN_PROD)
        action(Monoid<TYPE, SCAN_PROD>{});
    else if (op == SCAN_MIN)
        action(Monoid<TYPE, SCAN_MIN>{});
    else
        action(Monoid<TYPE, SCAN_MAX>{});
}

template <typename Action>
void with_monoid(const scan_call &call, Action action) {
    if (call.type == DTYPE_F32)
        with_operation<DTYPE_F32>(call.op, action);
    else if (call.type == DTYPE_F64)
        with_operation<DTYPE_F64>(call.op, action);
    else if (call.type == DTYPE_I64)
        with_operation<DTYPE_I64>(call.op, action);
    else
        with_operation<DTYPE_U64>(call.op, action);
}

void gpu_scan_by_lines(backend *backend, const scan_call &call);
