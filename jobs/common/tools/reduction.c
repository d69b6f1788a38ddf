#include "jobs/common/tools/reduction.h"

#include "core/big.h"
#include "core/cutoffs.h"
#include "jobs/common/rings.h"
#include "util/draws.h"

#include <inttypes.h>

// Fewer than 2^15 of the 2^55 primes divide a wrong result's error, if that is at most this long. One more
// prime covers the longest.
#define ONE_PRIME_BITS ((int64_t)1 << 19)

struct reducer {
    struct verify_context *given;
    struct modulus modulus;
    int (*denominator_of)(int array);
};

struct reducing {
    struct matrix from, to;
    struct modulus modulus;
    uint64_t factor;
    int64_t malformed;
};

static void reduce_elements(void *context, int64_t first, int64_t end) {
    struct reducing *r = context;
    mpz_t number;
    mpz_init(number);
    for (int64_t k = first; k < end; k++) {
        const char *element = matrix_block(r->from, k / r->to.cols, k % r->to.cols, 1, 1).data;
        uint64_t *residue = matrix_block(r->to, k / r->to.cols, k % r->to.cols, 1, 1).data;
        if (dtype_is_words(r->from.type))
            big_load(number, element, r->from.type, 0);
        else if (element[0] && !big_read_formatted(number, element, r->from.type))
            note_first(&r->malformed, k);
        *residue = dtype_is_text(r->from.type) && !element[0]
                       ? UINT64_MAX
                       : mod_mul(mpz_fdiv_ui(number, r->modulus.value), r->factor, r->modulus);
    }
    mpz_clear(number);
}

static bool reduce_tile(const struct reducer *reducer, int array, struct tile tile, uint64_t factor,
                        void *data) {
    struct verify_context *ctx = reducer->given;
    int64_t size = dtype_size(array_of(ctx->job, array)->type);
    struct matrix all = matrix_dense(data, DTYPE_U64, tile.rows, tile.cols);
    for (struct tiling t = tiling_start(tile.rows, tile.cols, STAGING_BYTES / size, false);
         tiling_next(&t);) {
        struct tile part = {tile.row + t.tile.row, tile.col + t.tile.col, t.tile.rows, t.tile.cols};
        struct reducing r = {verify_view(ctx, array, part), matrix_tile(all, t.tile), reducer->modulus,
                             factor, INT64_MAX};
        if (!r.from.data)
            return false;
        verify_spread(ctx, part.rows * part.cols, size + 30, reduce_elements, &r);
        if (r.malformed != INT64_MAX)
            return verify_refute(ctx, array,
                                 "row %" PRId64 ", column %" PRId64 " is not a number such as -0x1f",
                                 part.row + r.malformed / part.cols, part.col + r.malformed % part.cols);
    }
    return true;
}

static bool read_reduced(struct verify_context *view, int array, struct tile tile, void *data) {
    const struct reducer *reducer = view->context;
    struct verify_context *ctx = reducer->given;
    int denominator = reducer->denominator_of ? reducer->denominator_of(array) : NO_ARRAY;
    uint64_t factor = 1;
    bool is_read = true;
    if (array_of(ctx->job, array)->type < DTYPE_WORDS) {
        is_read = ctx->read(ctx, array, tile, data);
    } else {
        if (denominator != NO_ARRAY && array_of(ctx->job, denominator)->present) {
            is_read = reduce_tile(reducer, denominator, (struct tile){0, 0, 1, 1}, 1, &factor);
            factor = mod_inverse(mod_reduce(factor, reducer->modulus), reducer->modulus);
        }
        is_read = is_read && reduce_tile(reducer, array, tile, factor, data);
    }
    return is_read || verify_abandon(view, ctx->flaw);
}

static void check_modulo(struct reducer reducer, int modulus_input,
                         void (*check)(struct verify_context *ctx)) {
    struct verify_context *ctx = reducer.given;
    struct job job = *ctx->job;
    struct verify_context view = *ctx;
    view.job = &job;
    view.read = read_reduced;
    view.context = &reducer;
    view.scratch = NULL;
    for (int array = 0; array < MAX_ARRAYS; array++) {
        struct job_array *shape = array < MAX_INPUTS ? &job.inputs[array] : &job.outputs[array - MAX_INPUTS];
        view.buffers[array] = (struct verify_buffer){0};
        if (shape->type < DTYPE_WORDS)
            continue;
        shape->type = DTYPE_U64;
        view.whole[array] = NULL;
    }
    if (job.variant == VARIANT_INTEGERS) {
        job.inputs[modulus_input] = (struct job_array){true, false, DTYPE_U64, 0, 1, 1};
        view.whole[modulus_input] = &reducer.modulus.value;
    }
    check(&view);
    verify_take_over(ctx, &view);
}

// Any problems may share one, since their answers were written before it was drawn.
static uint64_t random_prime(uint64_t seed) {
    static _Thread_local uint64_t last_seed;
    static _Thread_local uint64_t prime;
    for (int64_t i = 0; prime == 0 || seed != last_seed; i++) {
        uint64_t drawn = draw_word(seed, i) >> 2 | (uint64_t)1 << 61 | 1;
        if (is_prime(drawn)) {
            prime = drawn;
            last_seed = seed;
        }
    }
    return prime;
}

void verify_reduced(struct verify_context *ctx, int modulus_input, int (*denominator_of)(int array),
                    void (*check)(struct verify_context *ctx)) {
    const struct job *job = ctx->job;
    if (job->variant == VARIANT_NONE) {
        check(ctx);
    } else if (job->variant == VARIANT_BIG_ENTRIES) {
        uint64_t value = job->inputs[modulus_input].present ? verify_integer(ctx, modulus_input) : 2;
        check_modulo((struct reducer){ctx, modulus_make(value < 2 ? 2 : value)}, modulus_input, check);
    } else {
        int64_t bits = job->derived[DERIVED_EXACT_BITS];
        for (int array = 0; array < MAX_ARRAYS; array++)
            bits = max_size(bits, 8 * dtype_size(array_of(job, array)->type));
        for (int turn = bits > ONE_PRIME_BITS / 2; turn >= 0 && verify_is_sound(ctx); turn--)
            check_modulo((struct reducer){ctx,
                                          modulus_make(random_prime(draw_word(ctx->common_seed, -3 - turn))),
                                          denominator_of},
                         modulus_input, check);
    }
}

// Returns false, and leaves 0, for a blank or any other text.
static bool read_number(mpz_t number, struct matrix values, int64_t index) {
    mpz_set_ui(number, 0);
    return values.data &&
           big_read_formatted(number,
                              matrix_block(values, index / values.cols, index % values.cols, 1, 1).data,
                              values.type);
}

bool verify_denominator(struct verify_context *ctx, int array, int denominator) {
    const struct job_array *shape = array_of(ctx->job, array);
    mpz_t common;
    mpz_t number;
    mpz_inits(common, number, NULL);
    struct matrix stored = verify_view_all(ctx, denominator);
    bool is_blank = stored.data && *(const char *)stored.data == '\0';
    if (!is_blank && !(read_number(common, stored, 0) && mpz_sgn(common) > 0))
        verify_refute(ctx, denominator, "is not a positive number");
    bool has_numbers = false;
    for (struct tiling t =
             tiling_start(shape->rows, shape->cols, max_size(MIB / dtype_size(shape->type), 1), false);
         !(has_numbers && mpz_cmp_ui(common, 1) == 0) && verify_goes_on(ctx) && tiling_next(&t);) {
        struct matrix values = verify_view(ctx, array, t.tile);
        for (int64_t k = 0; k < values.rows * values.cols; k++) {
            has_numbers |= read_number(number, values, k);
            mpz_gcd(common, common, number);
        }
    }
    if (array_elements(shape) > 0 && is_blank == has_numbers)
        verify_refute(ctx, denominator,
                      is_blank ? "is blank, but its numerators are not"
                               : "is not blank, but its numerators are");
    if (mpz_cmp_ui(common, 1) > 0)
        verify_refute(ctx, denominator, "has a factor in common with all its numerators");
    mpz_clears(common, number, NULL);
    return verify_is_sound(ctx);
}
