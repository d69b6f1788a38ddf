// The kernels for exact results over the integers, and the steps of them that both back ends share. All
// pointers in a call are to back-end memory.
#pragma once

#include "core/kernels/poly_plan.h"
#include "util/sizes.h"

// An integer of any type as words of two's complement, the lowest first.

SHARED_INLINE int64_t dtype_words(enum dtype type) {
    return dtype_is_words(type) ? (type - DTYPE_WORDS) / 8 : type == DTYPE_U64 ? 2 : 1;
}

// Past the last word, the sign goes on.
SHARED_INLINE uint64_t load_word(const void *data, enum dtype type, int64_t index, int64_t word) {
    int64_t count = dtype_words(type);
    uint64_t value = dtype_is_words(type)
                         ? ((const uint64_t *)data)[index * count + min_size(word, count - 1)]
                         : load_integer(data, type, index);
    if (type == DTYPE_U64)
        return word == 0 ? value : 0;
    return word < count ? value : (uint64_t)((int64_t)value >> 63);
}

// Without those that only repeat the sign; at least 1.
SHARED_INLINE int64_t used_words(const void *data, enum dtype type, int64_t index) {
    int64_t count = dtype_words(type);
    while (count > 1 && (int64_t)load_word(data, type, index, count - 1) ==
                            (int64_t)load_word(data, type, index, count - 2) >> 63)
        count--;
    return count;
}

SHARED_INLINE uint64_t words_residue(const uint64_t *words, int64_t count, struct modulus m) {
    uint64_t residue = load_residue(words, DTYPE_I64, count - 1, m);
    for (int64_t w = count - 2; w >= 0; w--)
        residue = mod_reduce_wide((uint128)residue << 64 | words[w], m);
    return residue;
}

// A signed integer of three words.
struct long_sum {
    uint128 low;
    int64_t high;
};

SHARED_INLINE struct long_sum long_sum_of(int128 value) {
    struct long_sum sum = {(uint128)value, value < 0 ? -1 : 0};
    return sum;
}

SHARED_INLINE void long_sum_add(struct long_sum *sum, struct long_sum term) {
    sum->low += term.low;
    sum->high = (int64_t)((uint64_t)sum->high + (uint64_t)term.high + (sum->low < term.low));
}

// Takes off from 1 to 64 of its lowest bits.
SHARED_INLINE uint64_t long_sum_take(struct long_sum *sum, int bits) {
    uint64_t taken = (uint64_t)sum->low << (WORD_BITS - bits) >> (WORD_BITS - bits);
    sum->low = sum->low >> bits | (uint128)(uint64_t)sum->high << (2 * WORD_BITS - bits);
    sum->high = sum->high >> (bits - 1) >> 1;
    return taken;
}

// The text of a number, as "-0x1f".

struct spelling {
    bool is_negative;
    int64_t digits;
};

SHARED_INLINE int64_t spelling_length(struct spelling spelling) {
    return spelling.is_negative + 2 + spelling.digits;
}

// Nulls follow the last.
SHARED_INLINE char spelled_letter(struct spelling spelling, const uint64_t *magnitude, int64_t index) {
    int64_t place = spelling_length(spelling) - 1 - index;
    if (place < 0)
        return 0;
    if (place >= spelling.digits)
        return (char)(place == spelling.digits ? 'x' : place == spelling.digits + 1 ? '0' : '-');
    int digit = (int)(magnitude[place >> 4] >> 4 * (place & 15) & 15);
    return (char)('0' + digit + (digit > 9) * ('a' - '9' - 1));
}

// Dixon's lifting. A has `rows` rows and `rank` columns, and its first rows make a square M. Each step finds
// the next p-adic digit x of M⁻¹·B, for every column or "side" of B, and replaces the residual R, which
// starts as B, by (R − A·x)/p.

enum { LIFTING_PRIME_BITS = 62, LIFTING_SIDE_BLOCK = 8 };

struct lifting_call {
    struct modulus prime;  // of just that many bits
    uint64_t word_inverse; // of the prime, modulo 2^64
    int64_t rank, rows, sides, steps;
    const int64_t *inverse; // of M, modulo the prime

    // Row i of A is the sum of planes[first_plane[i] + w]·2^(64·w), so a long entry lengthens only its own
    // row.
    const int64_t *planes, *first_plane;

    int64_t words;       // of a residual, so that R − A·x has three bits to spare
    uint64_t *residuals; // [side][row][word]
    int64_t *residues;   // [side][rank]: of M's residuals
    int64_t *digits;     // [step][side][rank]
    uint8_t *is_outside; // set for a side that is found not to be a combination of A's columns
};

SHARED_INLINE int64_t lifting_digit(const struct lifting_call *call, struct long_sum dot) {
    struct product_sum sum = {dot.low, (uint64_t)dot.high};
    return (int64_t)product_sum_reduce(sum, call->prime);
}

// A residual's step, from its lowest word up. It is divided as by Hensel, which needs no remainder.
struct residual_step {
    struct long_sum product; // what is left of A·x
    uint64_t borrow;
};

// `dot` is the product of the digits and the row's plane for this word, or 0.
SHARED_INLINE void residual_step_word(const struct lifting_call *call, struct residual_step *step,
                                      uint64_t *word, struct long_sum dot) {
    long_sum_add(&step->product, dot);
    int128 difference = (int128)*word - long_sum_take(&step->product, WORD_BITS) - step->borrow;
    *word = (uint64_t)difference * call->word_inverse;
    step->borrow = (uint64_t)((uint128)*word * call->prime.value >> 64) - (uint64_t)(difference >> 64);
}

// The quotient leaves the top word to its sign just if the division was exact.
SHARED_INLINE void residual_step_end(const struct lifting_call *call, int64_t side, int64_t row) {
    const uint64_t *residual = call->residuals + (side * call->rows + row) * call->words;
    if (row < call->rank)
        call->residues[side * call->rank + row] = (int64_t)words_residue(residual, call->words, call->prime);
    else if (residual[call->words - 1] + 1 > 1)
        call->is_outside[side] = true;
}

// Kronecker substitution. Each coefficient is cut into digits, of which only the last has a sign, and gets
// `slot` places in a longer polynomial.
struct splitting_call {
    const void *coefficients;
    enum dtype type;
    int64_t count, slot, digits;
    int digit_bits; // at most 62
    int64_t *places;
};

SHARED_INLINE void split_at(const struct splitting_call *call, int64_t place) {
    int64_t index = place / call->slot;
    int64_t digit = place - index * call->slot;
    if (digit >= call->digits) {
        call->places[place] = 0;
        return;
    }
    int64_t bit = digit * call->digit_bits;
    uint128 pair = (uint128)load_word(call->coefficients, call->type, index, bit / WORD_BITS + 1) << 64 |
                   load_word(call->coefficients, call->type, index, bit / WORD_BITS);
    uint64_t bits = (uint64_t)(pair >> bit % WORD_BITS);
    int unused = WORD_BITS - call->digit_bits;
    call->places[place] = digit + 1 < call->digits ? (int64_t)(bits << unused >> unused)
                                                   : (int64_t)(bits << (unused - 1)) >> (unused - 1);
}

// The way back, from the residues of the long products to the text of their coefficients.
struct joining_call {
    int64_t problems, coefficients, slot; // the coefficients of one problem
    int digit_bits;
    const uint32_t *residues[POLY_MAX_PRIMES];
    int64_t problem_step;

    // For Chinese remaindering as crt_basis describes it. A place is below a quarter of the primes' product
    // P.
    int prime_count;
    struct modulus primes[POLY_MAX_PRIMES];
    uint64_t inverses[POLY_MAX_PRIMES]; // of P/p, modulo p
    struct long_sum cofactors[POLY_MAX_PRIMES], negated_product;

    int64_t words;        // of a coefficient, with its sign
    uint64_t *magnitudes; // scratch for them all, as is the next
    struct spelling *spellings;
    int64_t text_bytes; // of each; a multiple of 8
    char *text;
};

// Modulo 2^192.
SHARED_INLINE struct long_sum long_sum_times(struct long_sum a, uint32_t factor) {
    uint128 middle = (a.low >> 64) * factor + ((uint128)(uint64_t)a.low * factor >> 64);
    struct long_sum product = {a.low * factor,
                               (int64_t)((uint64_t)a.high * factor + (uint64_t)(middle >> 64))};
    return product;
}

SHARED_INLINE struct long_sum joined_place(const struct joining_call *call, int64_t place) {
    struct long_sum sum = {0, 0};
    uint64_t fraction = (uint64_t)1 << (SHARE_BITS - 1);
    for (int i = 0; i < POLY_MAX_PRIMES; i++) {
        if (i >= call->prime_count)
            continue;
        uint64_t weight = mod_reduce(call->residues[i][place] * call->inverses[i], call->primes[i]);
        long_sum_add(&sum, long_sum_times(call->cofactors[i], (uint32_t)weight));
        fraction += weight * (call->primes[i].barrett >> (WORD_BITS - SHARE_BITS));
    }
    long_sum_add(&sum, long_sum_times(call->negated_product, (uint32_t)(fraction >> SHARE_BITS)));
    return sum;
}

// Finds one coefficient's magnitude and spelling.
SHARED_INLINE void join_at(const struct joining_call *call, int64_t index) {
    int64_t first = index / call->coefficients * call->problem_step + index % call->coefficients * call->slot;
    uint64_t *words = call->magnitudes + index * call->words;
    struct long_sum carry = {0, 0};
    uint128 held = 0;
    int held_bits = 0;
    for (int64_t w = 0, digit = 0; w < call->words; w++, held >>= WORD_BITS, held_bits -= WORD_BITS) {
        for (; held_bits < WORD_BITS; digit++, held_bits += call->digit_bits) {
            if (digit < call->slot)
                long_sum_add(&carry, joined_place(call, first + digit));
            held |= (uint128)long_sum_take(&carry, call->digit_bits) << held_bits;
        }
        words[w] = (uint64_t)held;
    }
    struct spelling spelling = {(int64_t)words[call->words - 1] < 0, 1};
    bool has_borrowed = false;
    for (int64_t w = 0; w < call->words; w++) {
        uint64_t word = spelling.is_negative ? 0 - words[w] - has_borrowed : words[w];
        has_borrowed |= word != 0;
        words[w] = word;
        if (word != 0)
            spelling.digits = 16 * w + (bit_length(word) + 3) / 4;
    }
    call->spellings[index] = spelling;
}

struct backend;

struct integer_kernels {
    void (*lift)(struct backend *backend, const struct lifting_call *call);
    void (*split)(struct backend *backend, const struct splitting_call *call);
    void (*join)(struct backend *backend, const struct joining_call *call);
};
