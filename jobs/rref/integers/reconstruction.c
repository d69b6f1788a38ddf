// A random sum of all entries nearly has their common denominator d, so one rational reconstruction serves.
// The numerators are then N = d·X modulo a power P of the prime, and A·N ≡ d·B. If both sides are too small
// to differ by P, they are equal: that is the proof, however few the steps were (Cabay's criterion).
#include "jobs/rref/integers/reconstruction.h"

#include "util/draws.h"

#include <omp.h>

enum { DIGIT_BITS = LIFTING_PRIME_BITS - 1, WEIGHT_BITS = 30, SPARE_BITS = 24, MISSED_BITS = 48 };
enum { HORNER_LOG = 4, LEVELS = 48, PLAIN_EUCLID_BITS = 192 };

static int64_t bits_of(const mpz_t number) {
    return mpz_sgn(number) ? (int64_t)mpz_sizeinbase(number, 2) : 0;
}

// Two remainders of Euclid's algorithm, the larger first, each followed by its two cofactors.
struct remainders {
    mpz_t rows[2][3];
};

static void remainders_start(struct remainders *r, const mpz_t a, const mpz_t b, int64_t shift) {
    for (int i = 0; i < 6; i++)
        mpz_init_set_ui(r->rows[i / 3][i % 3], i == 1 || i == 5);
    mpz_fdiv_q_2exp(r->rows[0][0], a, (mp_bitcnt_t)shift);
    mpz_fdiv_q_2exp(r->rows[1][0], b, (mp_bitcnt_t)shift);
}

static void remainders_free(struct remainders *r) {
    for (int i = 0; i < 6; i++)
        mpz_clear(r->rows[i / 3][i % 3]);
}

static void put_in_order(struct remainders *r) {
    for (int i = 0; i < 2; i++)
        for (int j = 2; j >= 0 && mpz_sgn(r->rows[i][0]) < 0; j--)
            mpz_neg(r->rows[i][j], r->rows[i][j]);
    for (int j = 2; j >= 0 && mpz_cmp(r->rows[0][0], r->rows[1][0]) < 0; j--)
        mpz_swap(r->rows[0][j], r->rows[1][j]);
}

// Until the smaller has at most `target` bits. The quotients of the next h bits follow from the top 2h.
static void run_euclid(struct remainders *r, int64_t target) {
    mpz_t held;
    mpz_init(held);
    while (bits_of(r->rows[1][0]) > target) {
        int64_t bits = bits_of(r->rows[0][0]);
        int64_t half = min_size(bits - target - WORD_BITS, bits / 4);
        if (half > PLAIN_EUCLID_BITS) {
            struct remainders top;
            remainders_start(&top, r->rows[0][0], r->rows[1][0], bits - 2 * half - WORD_BITS);
            run_euclid(&top, half + WORD_BITS);
            for (int j = 0; j < 3; j++) {
                mpz_mul(held, top.rows[0][1], r->rows[0][j]);
                mpz_addmul(held, top.rows[0][2], r->rows[1][j]);
                mpz_mul(r->rows[1][j], top.rows[1][2], r->rows[1][j]);
                mpz_addmul(r->rows[1][j], top.rows[1][1], r->rows[0][j]);
                mpz_swap(held, r->rows[0][j]);
            }
            remainders_free(&top);
            put_in_order(r);
        }
        if (bits_of(r->rows[1][0]) <= target)
            break;
        mpz_tdiv_qr(held, r->rows[0][0], r->rows[0][0], r->rows[1][0]);
        for (int j = 1; j < 3; j++)
            mpz_submul(r->rows[0][j], held, r->rows[1][j]);
        put_in_order(r);
    }
    mpz_clear(held);
}

// Finds the denominator of a fraction that is congruent to the residue, and far shorter than chance would
// make one. Returns the bits of its numerator, or -1.
static int64_t reconstruct(mpz_t denominator, const mpz_t residue, const mpz_t modulus, int64_t most_bits) {
    struct remainders r;
    mpz_mod(denominator, residue, modulus);
    remainders_start(&r, modulus, denominator, 0);
    run_euclid(&r, max_size(bits_of(modulus) - most_bits - 4, 0));
    mpz_abs(denominator, r.rows[1][2]);
    int64_t bits = bits_of(r.rows[1][0]);
    remainders_free(&r);
    return mpz_sgn(denominator) && bits + bits_of(denominator) + SPARE_BITS <= bits_of(modulus) ? bits : -1;
}

// p^(2^level), as far as some number of digits needs them.
struct radix {
    uint64_t prime;
    mpz_t powers[LEVELS];
};

static void convert(mpz_t to, const struct radix *radix, const uint64_t *digits, int64_t count) {
    if (count <= 1 << HORNER_LOG) {
        uint64_t *limbs = mpz_limbs_write(to, count);
        limbs[0] = digits[count - 1];
        for (int64_t used = 1; used < count; used++) {
            limbs[used] = mpn_mul_1(limbs, limbs, used, radix->prime);
            mpn_add_1(limbs, limbs, used + 1, digits[count - 1 - used]);
        }
        mpz_limbs_finish(to, count);
        return;
    }
    int level = bit_length((uint64_t)count - 1) - 1;
    int64_t low = (int64_t)1 << level;
    mpz_t high;
    mpz_init(high);
    convert(high, radix, digits + low, count - low);
    convert(to, radix, digits, low);
    mpz_addmul(to, high, radix->powers[level]);
    mpz_clear(high);
}

struct reconstruction {
    struct backend *backend;
    const struct expansion *expansion;
    struct fractions *fractions;
    int64_t entries;
    struct radix radix;
    uint64_t *digits; // for each thread
    int64_t steps;    // that are used
    mpz_t modulus, factor;
};

static bool is_inside(const struct reconstruction *r, int64_t entry) {
    return !r->fractions->is_outside[entry / r->fractions->rank];
}

static const int64_t *digits_of_step(const struct reconstruction *r, int64_t step) {
    int stretch = 0;
    while (step >= r->expansion->stretches[stretch].steps)
        step -= r->expansion->stretches[stretch++].steps;
    return r->expansion->stretches[stretch].digits + step * r->entries;
}

static int threads_for(const struct reconstruction *r) {
    return size_mul(r->entries, r->steps) < CPU_THREADED_OPERATIONS / 8 ? 1 : r->backend->threads;
}

static void sum_at_random(struct reconstruction *r, mpz_t sum) {
    const struct fractions *f = r->fractions;
    uint128 *sums = backend_host_alloc(r->backend, r->steps, sizeof *sums);
    if (!sums)
        return;
#pragma omp parallel for num_threads(threads_for(r))
    for (int64_t step = 0; step < r->steps; step++) {
        const int64_t *digits = digits_of_step(r, step);
        for (int64_t side = 0; side < f->sides && !deadline_poll(r->backend->deadline, side, f->rank); side++)
            for (int64_t i = side * f->rank, end = f->is_outside[side] ? 0 : i + f->rank; i < end; i++)
                sums[step] += (uint128)(draw_word((uint64_t)r->steps, i) >> (WORD_BITS - WEIGHT_BITS)) *
                              (uint64_t)digits[i];
    }
    uint128 carry = 0;
    for (int64_t step = 0; step < r->steps; step++, carry /= r->radix.prime) {
        carry += sums[step];
        r->digits[step] = (uint64_t)(carry % r->radix.prime);
    }
    convert(sum, &r->radix, r->digits, r->steps);
}

// Multiplies the numerators by the factor; the first time they are the expansions themselves. Returns one
// that is still too long for the proof, or -1.
static int64_t scale(struct reconstruction *r, bool is_first) {
    const struct expansion *e = r->expansion;
    int64_t longest = bits_of(r->modulus) - e->product_bits - 3;
    int64_t unproved = -1;
#pragma omp parallel for num_threads(threads_for(r)) schedule(dynamic, 16) reduction(max : unproved)
    for (int64_t i = 0; i < r->entries; i++) {
        mpz_ptr numerator = r->fractions->numerators[i];
        if (!is_inside(r, i) || deadline_poll(r->backend->deadline, i, 100 * r->steps)) {
            mpz_set_ui(numerator, 0);
            continue;
        }
        uint64_t *digits = r->digits + omp_get_thread_num() * r->steps;
        for (int64_t stretch = 0, step = 0; is_first && step < r->steps; stretch++)
            for (int64_t k = 0; k < e->stretches[stretch].steps && step < r->steps; k++)
                digits[step++] = (uint64_t)e->stretches[stretch].digits[k * r->entries + i];
        mpz_t product;
        mpz_init(product);
        if (is_first)
            convert(product, &r->radix, digits, r->steps);
        mpz_mul(product, is_first ? product : numerator, r->factor);
        mpz_mod(numerator, product, r->modulus);
        if (bits_of(numerator) > longest)
            mpz_sub(numerator, numerator, r->modulus);
        mpz_clear(product);
        unproved = bits_of(numerator) > longest ? max_size(unproved, i) : unproved;
    }
    backend_heed_stop(r->backend);
    return unproved;
}

static bool find_numerators(struct reconstruction *r, int64_t sum_bits) {
    const struct expansion *e = r->expansion;
    mpz_ptr denominator = r->fractions->denominator;
    int64_t needed =
        max_size(sum_bits + e->product_bits, bits_of(r->factor) + e->side_bits) + (int64_t)2 * WORD_BITS;
    r->steps = min_size(r->steps, ceil_div(needed, DIGIT_BITS));
    mpz_ui_pow_ui(r->modulus, e->prime, (uint64_t)r->steps);
    mpz_set_ui(denominator, 1);
    for (bool is_first = true;; is_first = false) {
        mpz_mul(denominator, denominator, r->factor);
        if (bits_of(denominator) + e->side_bits + 3 > bits_of(r->modulus))
            return false;
        int64_t unproved = scale(r, is_first);
        if (unproved < 0 || backend_failed(r->backend))
            return !backend_failed(r->backend);
        // The sum has missed a small factor, or else there are too few digits.
        if (reconstruct(r->factor, r->fractions->numerators[unproved], r->modulus, MISSED_BITS) < 0 ||
            mpz_cmp_ui(r->factor, 1) == 0)
            return false;
    }
}

int64_t expansion_enough_steps(const struct expansion *e) {
    int64_t numerator_bits = e->denominator_bits + e->side_bits + (int64_t)2 * WORD_BITS; // of the sum
    int64_t bits = numerator_bits + max_size(e->denominator_bits, e->product_bits) + WORD_BITS;
    return ceil_div(bits, LIFTING_PRIME_BITS) + 1;
}

bool reconstruct_fractions(struct backend *backend, const struct expansion *expansion,
                           struct fractions *fractions) {
    struct allocation *mark = backend_mark(backend);
    struct reconstruction r = {backend,
                               expansion,
                               fractions,
                               fractions->sides * fractions->rank,
                               {expansion->prime},
                               .steps = expansion->steps};
    r.digits = backend_host_scratch(backend, size_mul(backend->threads, r.steps), sizeof *r.digits);
    if (!r.digits)
        return false;
    int levels = bit_length((uint64_t)r.steps);
    for (int level = 0; level < levels; level++) {
        mpz_init_set_ui(r.radix.powers[level], expansion->prime);
        if (level > 0)
            mpz_mul(r.radix.powers[level], r.radix.powers[level - 1], r.radix.powers[level - 1]);
    }
    mpz_t sum;
    mpz_inits(sum, r.modulus, r.factor, NULL);
    mpz_ui_pow_ui(r.modulus, expansion->prime, (uint64_t)r.steps);
    sum_at_random(&r, sum);
    backend_heed_stop(backend);
    int64_t most_bits = min_size(expansion->denominator_bits, (bits_of(r.modulus) - WEIGHT_BITS) / 2);
    int64_t sum_bits = backend_failed(backend) ? -1 : reconstruct(r.factor, sum, r.modulus, most_bits);
    bool is_proved = sum_bits >= 0 && find_numerators(&r, sum_bits);
    mpz_clears(sum, r.modulus, r.factor, NULL);
    for (int level = 0; level < levels; level++)
        mpz_clear(r.radix.powers[level]);
    backend_release(backend, mark);
    return is_proved;
}
