// A product over GF(p) as L² products of signed bytes, where 256^L >= p.
//
// A residue r is written as r or r - p, whichever fits L signed bytes. With B_i = 256^i·B mod p, A·B is the
// sum of the A_i·B_i over A's bytes, so those line up along the inner dimension, and the bytes of the B_i
// along the columns. One product then leaves L sums per entry, each of at most L·8192 terms of at most 2^14.
#pragma once

#include "core/kernels/byte_products.h"
#include "cuda/elim/quads.cuh"

template <typename Stored>
struct Limbs {
    using Word = Stored;
    using Twice = std::conditional_t<sizeof(Word) == 4, uint64_t, uint128>;
    static constexpr bool IS_BATCH = false;
    modulus prime;
    int count;
    Word bias;    // 0x80 in each byte
    Word largest; // residue that is written as itself

    explicit Limbs(modulus prime) : prime(prime), count(limb_count(prime.value)) {
        uint64_t ones = 0x0101010101010101U >> (64 - 8 * count);
        bias = static_cast<Word>(128 * ones);
        largest = static_cast<Word>(127 * ones);
    }

    __device__ Word reduce(Twice x) const {
        if constexpr (sizeof(Word) == 4)
            return static_cast<Word>(mod_reduce(x, prime));
        else
            return mod_reduce_wide(x, prime);
    }

    // Adding the bias makes every limb non-negative, so the bytes of that sum are the limbs plus 128.
    template <typename Emit>
    __device__ void split_a(const Quad<Word> &residues, Emit emit) const {
        Quad<Word> bytes = residues.map(
            [&](Word r) { return ((r > largest ? r - static_cast<Word>(prime.value) : r) + bias) ^ bias; });
        for (int limb = 0; limb < count; limb++) {
            emit(limb, bytes.low_bytes());
            bytes = bytes.map([](Word word) { return word >> 8; });
        }
    }

    // Emits (plane of columns, plane along the inner dimension, bytes).
    template <typename Emit>
    __device__ void split_b(Quad<Word> residues, Emit emit) const {
        for (int power = 0; power < count; power++) {
            if (power > 0)
                residues = residues.map([&](Word r) { return reduce(Twice{r} << 8); });
            split_a(residues, [&](int limb, uint32_t bytes) { emit(limb, power, bytes); });
        }
    }

    struct Total {
        Twice sum = 0; // in two's complement

        __device__ void add(const Limbs &, int limb, int32_t part) {
            sum += static_cast<Twice>(part) << (8 * limb);
        }
    };

    // The total's magnitude is below 2^31·256^(L-1), and so below p·2^31.
    __device__ Word finish(Total total, Word old, bool subtract) const {
        return reduce((static_cast<Twice>(prime.value) << 31) + old + (subtract ? 0 - total.sum : total.sum));
    }
};
