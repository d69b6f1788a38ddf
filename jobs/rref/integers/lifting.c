#include "jobs/rref/integers/lifting.h"

#include "jobs/rref/integers/reconstruction.h"

enum { FIRST_STEPS = 3 };

static int threads_for(const struct backend *backend, int64_t words) {
    return words < CPU_THREADED_OPERATIONS ? 1 : backend->threads;
}

// Its words are taken as signed, so each may lend one to the next. With fewer planes, it only counts those
// needed.
static int64_t spread_entry(const void *row, enum dtype type, int64_t col, int64_t *planes, int64_t count,
                            int64_t step) {
    int64_t words = used_words(row, type, col);
    int64_t needed = 0;
    int128 carry = 0;
    for (int64_t w = 0; w < max_size(words + 1, count); w++) {
        uint64_t word = w < words ? load_word(row, type, col, w) : 0;
        carry += w + 1 == words ? (int128)(int64_t)word : (int128)word;
        int64_t digit = (int64_t)carry;
        carry = (carry - digit) >> WORD_BITS;
        needed = digit ? w + 1 : needed;
        if (w < count)
            planes[w * step] = digit;
    }
    return needed;
}

static uint64_t word_inverse(uint64_t odd) {
    uint64_t inverse = odd; // to 3 bits, and each step of Newton's doubles them
    for (int i = 0; i < 5; i++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

struct lifter lifter_start(struct backend *backend, struct matrix a, struct magnitudes magnitudes,
                           int64_t rank, const int64_t *rows, const int64_t *cols, uint64_t prime,
                           const int64_t *inverse) {
    struct lifter lifter = {backend,
                            {modulus_make(prime), word_inverse(prime), rank, a.rows, .inverse = inverse},
                            rows,
                            magnitudes};
    int64_t *first = backend_host_alloc(backend, a.rows + 1, sizeof *first);
    if (!first)
        return lifter;
    bool is_short = magnitudes.bits < WORD_BITS;
#pragma omp parallel for num_threads(threads_for(backend, is_short ? 0 : a.rows *rank))
    for (int64_t i = 0; i < a.rows; i++) {
        first[i + 1] = is_short;
        for (int64_t j = 0; j < rank && !is_short; j++)
            first[i + 1] =
                max_size(first[i + 1], spread_entry(matrix_row(a, rows[i]), a.type, cols[j], NULL, 0, 0));
    }
    for (int64_t i = 0; i < a.rows; i++)
        first[i + 1] += first[i];
    int64_t *planes = backend_host_mirror(backend, size_mul(first[a.rows], rank), sizeof *planes);
    if (!planes)
        return lifter;
#pragma omp parallel for num_threads(threads_for(backend, first[a.rows] * rank))
    for (int64_t i = 0; i < a.rows; i++) {
        const void *row = matrix_row(a, rows[i]);
        for (int64_t j = 0; j < rank && is_short; j++)
            planes[i * rank + j] = (int64_t)load_word(row, a.type, cols[j], 0);
        for (int64_t j = 0; j < rank && !is_short; j++)
            spread_entry(row, a.type, cols[j], planes + first[i] * rank + j, first[i + 1] - first[i], rank);
    }
    lifter.call.planes = backend_input(backend, planes, first[a.rows] * rank * (int64_t)sizeof *planes);
    lifter.call.first_plane = backend_input(backend, first, (a.rows + 1) * (int64_t)sizeof *first);
    return lifter;
}

static int64_t bits_of_sides(struct matrix sides, const int64_t *cols, int64_t count) {
    int64_t bits = 1;
    for (int64_t i = 0; i < sides.rows && sides.data; i++)
        for (int64_t j = 0; j < count; j++)
            bits = max_size(
                bits, largest_bits(matrix_block(sides, i, cols ? cols[j] : j, 1, 1).data, sides.type, 1));
    return bits;
}

static void *on_backend(struct backend *backend, void *host, int64_t bytes) {
    return (void *)backend_input(backend, host, bytes);
}

static void start_residuals(const struct lifter *lifter, struct lifting_call *call, struct matrix sides,
                            const int64_t *cols, uint8_t *is_outside) {
    struct backend *backend = lifter->backend;
    int64_t bytes = size_mul(size_mul(call->sides, call->rows), 8 * call->words);
    uint64_t *residuals = backend_host_scratch(backend, bytes, 1);
    int64_t *residues = backend_host_scratch(backend, call->sides * call->rank, sizeof *residues);
    if (backend_failed(backend))
        return;
#pragma omp parallel for num_threads(threads_for(backend, bytes))
    for (int64_t i = 0; i < call->rows; i++) {
        int64_t row = lifter->rows[i];
        for (int64_t side = 0; side < call->sides; side++) {
            uint64_t *residual = residuals + (side * call->rows + i) * call->words;
            for (int64_t w = 0; w < call->words; w++)
                residual[w] = sides.data
                                  ? load_word(matrix_row(sides, row), sides.type, cols ? cols[side] : side, w)
                                  : w == 0 && row == side;
            if (i < call->rank)
                residues[side * call->rank + i] = (int64_t)words_residue(residual, call->words, call->prime);
        }
    }
    call->residuals = on_backend(backend, residuals, bytes);
    call->residues = on_backend(backend, residues, call->sides * call->rank * (int64_t)sizeof *residues);
    call->is_outside = on_backend(backend, is_outside, call->sides);
}

static void take_steps(struct backend *backend, struct lifting_call *call, struct expansion *expansion,
                       uint8_t *is_outside) {
    int64_t bytes = size_mul(size_mul(call->steps, call->sides), 8 * call->rank);
    int64_t *digits = backend_host_scratch(backend, bytes, 1);
    struct allocation *mark = backend_mark(backend);
    call->digits = backend_output(backend, digits, bytes);
    if (!backend_failed(backend))
        backend->ops->integers->lift(backend, call);
    backend_fetch(backend, digits, call->digits, bytes);
    backend_fetch(backend, is_outside, call->is_outside, call->sides);
    backend_release(backend, mark);
    expansion->stretches[expansion->stretch_count].digits = digits;
    expansion->stretches[expansion->stretch_count++].steps = call->steps;
    expansion->steps += call->steps;
}

// Answers are often far smaller than their bounds, so it tries for them whenever the digits have grown by
// half.
void lift(const struct lifter *lifter, struct matrix sides, const int64_t *cols, int64_t count,
          struct fractions *fractions) {
    struct backend *backend = lifter->backend;
    struct lifting_call call = lifter->call;
    if (!fractions_reset(fractions, count, call.rank))
        backend_fail(backend, STATUS_TOO_LARGE, "out of host memory for the fractions");
    if (count == 0 || backend_failed(backend))
        return;
    struct expansion expansion = {
        call.prime.value, .product_bits = lifter->magnitudes.bits + bit_length((uint64_t)call.rank),
        .side_bits = bits_of_sides(sides, cols, count), .denominator_bits = lifter->magnitudes.minor_bits};
    call.sides = count;
    call.words =
        ceil_div(max_size(expansion.product_bits, expansion.side_bits) + LIFTING_PRIME_BITS + 5, WORD_BITS);
    struct allocation *mark = backend_mark(backend);
    start_residuals(lifter, &call, sides, cols, fractions->is_outside);
    int64_t enough = expansion_enough_steps(&expansion);
    for (bool is_proved = false; !is_proved && !backend_failed(backend);) {
        call.steps = max_size(expansion.steps / 2, FIRST_STEPS);
        if (expansion.steps < enough && enough < expansion.steps + call.steps * 3 / 2)
            call.steps = enough - expansion.steps;
        take_steps(backend, &call, &expansion, fractions->is_outside);
        // GMP takes its own memory for the numerators. This counts it, and is never touched.
        struct allocation *digits = backend_mark(backend);
        backend_host_scratch(backend, size_mul(count * call.rank, expansion.steps / 2 + 6), 8);
        is_proved = !backend_failed(backend) && reconstruct_fractions(backend, &expansion, fractions);
        backend_release(backend, digits);
    }
    backend_release(backend, mark);
}
