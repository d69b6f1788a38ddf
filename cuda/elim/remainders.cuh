// A product over GF(p) as one product of signed bytes for each of up to 19 coprime moduli m <= 256.
//
// Their product M exceeds every integer sum S by a third. With B's remainders multiplied by (M/m)⁻¹ mod m,
// the sums y give S = Σ y·M/m - q·M, and q is the whole part of Σ y/m. Since S/M lies in [0, 3/4), a few bits
// of that fraction settle q, and S mod p follows without S.
#pragma once

#include "core/kernels/byte_products.h"
#include "cuda/elim/quads.cuh"

struct Remainders {
    using Word = uint64_t;
    static constexpr bool IS_BATCH = true;
    static constexpr int FRACTION_BITS = 24;

    struct Modulus {
        uint32_t value, reciprocal;  // 2^32/m, rounded up
        uint32_t offset;             // a multiple of m above any sum's magnitude
        uint32_t byte_weights[2][2]; // 256^k mod m for the 8 bytes of a residue of A, and likewise of B
        uint64_t weight;             // M/m mod p
    };

    modulus prime;
    int count;
    uint64_t minus_product; // -M mod p
    Modulus moduli[MOST_BYTE_MODULI];

    Remainders(modulus prime, int64_t inner) : prime(prime), count(remainder_count(prime.value, inner)) {
        for (int i = 0; i < count; i++)
            moduli[i].value = byte_moduli[i];
        for (int i = 0; i < count; i++)
            describe(moduli[i]);
        minus_product =
            mod_sub(0, mod_mul(moduli[0].weight, mod_reduce(moduli[0].value, prime), prime), prime);
    }

    void describe(Modulus &m) const {
        uint32_t others = 1;
        m = {m.value, UINT32_MAX / m.value + 1, m.value << 20, {}, 1};
        for (const Modulus *other = moduli; other < moduli + count; other++) {
            if (other == &m)
                continue;
            others = others * other->value % m.value;
            m.weight = mod_mul(m.weight, mod_reduce(other->value, prime), prime);
        }
        uint32_t inverse = 1;
        while (inverse * others % m.value != 1)
            inverse++;
        for (int side = 0; side < 2; side++)
            for (uint32_t k = 0, weight = side ? inverse : 1; k < 8; k++, weight = weight * 256 % m.value)
                m.byte_weights[side][k / 4] |= weight << (8 * (k % 4));
    }

    // Sums of 8 bytes times their weights are below 2^20, where the reciprocal gives exact quotients.
    __device__ uint32_t signed_bytes(const Quad<Word> &residues, const Modulus &m, int side) const {
        return residues
            .map([&](Word r) -> Word {
                uint32_t sum = __dp4a(static_cast<uint32_t>(r), m.byte_weights[side][0],
                                      __dp4a(static_cast<uint32_t>(r >> 32), m.byte_weights[side][1], 0U));
                return sum - __umulhi(sum + m.value / 2, m.reciprocal) * m.value;
            })
            .low_bytes();
    }

    template <typename Emit>
    __device__ void split_a(const Quad<Word> &residues, Emit emit) const {
        for (int i = 0; i < count; i++)
            emit(i, signed_bytes(residues, moduli[i], 0));
    }

    template <typename Emit>
    __device__ void split_b(const Quad<Word> &residues, Emit emit) const {
        for (int i = 0; i < count; i++)
            emit(i, 0, signed_bytes(residues, moduli[i], 1));
    }

    struct Total {
        uint64_t low = 0, high = 0;
        uint32_t fraction = 1U << (FRACTION_BITS - 3);

        __device__ void add(const Remainders &scheme, int i, int32_t part) {
            const Modulus &m = scheme.moduli[i];
            uint32_t positive = part + m.offset;
            uint32_t y = positive - __umulhi(positive, m.reciprocal - 1) * m.value; // below 2m
            low += uint64_t{y} * static_cast<uint32_t>(m.weight);
            high += uint64_t{y} * static_cast<uint32_t>(m.weight >> 32);
            fraction += y * (m.reciprocal >> (32 - FRACTION_BITS));
        }
    };

    __device__ Word finish(Total total, Word old, bool subtract) const {
        uint128 sum = (static_cast<uint128>(total.high) << 32) + total.low +
                      static_cast<uint128>(total.fraction >> FRACTION_BITS) * minus_product;
        Word residue = mod_reduce_wide(sum, prime);
        return subtract ? mod_sub(old, residue, prime) : residue;
    }
};
