// Arithmetic over GF(p), for odd p, in panels and batches.
#pragma once

#include "cuda/device.cuh"

// A sum of products of 32-bit numbers, in 96 bits.
struct CarriedSum {
    uint32_t low = 0, high = 0, carries = 0;

    __device__ void add(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__ // two instructions, which the compiler does not find by itself
        asm("mad.lo.cc.u32 %0, %3, %4, %0;\n"
            "madc.hi.cc.u32 %1, %3, %4, %1;\n"
            "addc.u32 %2, %2, 0;"
            : "+r"(low), "+r"(high), "+r"(carries)
            : "r"(a), "r"(b));
#else
        uint128 sum = value() + uint64_t{a} * b;
        *this = {static_cast<uint32_t>(sum), static_cast<uint32_t>(sum >> 32),
                 static_cast<uint32_t>(sum >> 64)};
#endif
    }

    __device__ uint128 value() const {
        return static_cast<uint128>(carries) << 64 | uint64_t{high} << 32 | low;
    }
};

// Sums of up to 33 products, reduced once. Each type takes the primes that the one before cannot.
constexpr uint64_t SHORT_SUM_PRIMES = uint64_t{1} << 29;

struct ShortSum {
    using Word = uint32_t;
    uint64_t total;

    __device__ explicit ShortSum(Word first = 0) : total(first) {}
    __device__ void add(Word a, Word b) {
#ifdef __CUDA_ARCH__ // or the compiler may add a product of top halves that are zero
        asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(total) : "r"(a), "r"(b));
#else
        total += uint64_t{a} * b;
#endif
    }
    __device__ Word reduce(const modulus &prime) const {
        return static_cast<Word>(mod_reduce(total, prime));
    }
};

struct LongSum {
    using Word = uint32_t;
    CarriedSum total;

    __device__ explicit LongSum(Word first = 0) : total{first} {}
    __device__ void add(Word a, Word b) {
        total.add(a, b);
    }
    __device__ Word reduce(const modulus &prime) const {
        uint64_t top = mod_reduce(uint64_t{total.carries} << 32 | total.high, prime);
        return static_cast<Word>(mod_reduce(top << 32 | total.low, prime));
    }
};

struct WideSum {
    using Word = uint64_t;
    CarriedSum low, middle, high;

    __device__ explicit WideSum(Word first = 0)
        : low{static_cast<uint32_t>(first), static_cast<uint32_t>(first >> 32)} {}
    __device__ void add(Word a, Word b) {
        low.add(a, b);
        middle.add(a, b >> 32);
        middle.add(a >> 32, b);
        high.add(a >> 32, b >> 32);
    }
    __device__ Word reduce(const modulus &prime) const {
        uint128 bottom = low.value() + (middle.value() << 32);
        uint64_t top = mod_reduce_wide(high.value() + (bottom >> 64), prime); // a few times p²/2^64 at most
        return mod_reduce_wide(static_cast<uint128>(top) << 64 | static_cast<uint64_t>(bottom), prime);
    }
};

// Products that come out divided by R = 2^(bits of Word), which is Montgomery's cheap reduction.
template <typename Word>
struct Scaled {
    using Twice = std::conditional_t<sizeof(Word) == 4, uint64_t, uint128>;
    static constexpr int BITS = 8 * sizeof(Word);
    Word p, p_inverse;

    __host__ __device__ explicit Scaled(uint64_t prime) : p(static_cast<Word>(prime)), p_inverse(p) {
        for (int good_bits = 3; good_bits < BITS; good_bits *= 2)
            p_inverse *= 2 - p * p_inverse;
    }

    // (a·b - c·d)/R
    __device__ Word cross(Word a, Word b, Word c, Word d) const {
        Twice plus = Twice{a} * b;
        Twice minus = Twice{c} * d;
        Word low = static_cast<Word>(plus - minus);
        Word high = static_cast<Word>((plus - minus) >> BITS) + (plus < minus ? p : 0);
        Word excess = static_cast<Word>(Twice{static_cast<Word>(low * p_inverse)} * p >> BITS);
        return high - excess + (high < excess ? p : 0);
    }

    __device__ Word product(Word a, Word b) const {
        return cross(a, b, 0, 0);
    }

    // R/a, by Fermat's little theorem, so that a product with it divides by a.
    __device__ Word divisor(Word a) const {
        Word power = a;
        for (Word exponent = (p - 2) / 2; exponent; exponent /= 2) {
            a = product(a, a);
            power = exponent % 2 ? product(power, a) : power;
        }
        return product(power, 1);
    }
};

// -a, as a factor: it may be p itself.
template <typename Word>
__device__ inline Word negated(Word a, const modulus &prime) {
    return static_cast<Word>(prime.value - a);
}
