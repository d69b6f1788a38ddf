// Verifying `rref`. Shapes and random vectors show that the claimed pivot columns span all the others. That
// they are independent takes an inverse, or else an elimination.
#include "jobs/common/tools/verifier.h"
#include "jobs/rref/fields.h"
#include "jobs/rref/tools/echelon_shape.h"
#include "jobs/rref/tools/plain_echelon.h"
#include "jobs/rref/tools/residue_vectors.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>

enum {
    RECOMPUTED,
    FORM_PROBED,
    X_PROBED,
    INVERSE_PROBED,
    NULLSPACE_PROBED,
    RANK_MAY_BE_LOWER,
    RANK_MAY_BE_HIGHER,
    PIVOT_ROWS_UNPROVED,
    DET_UNPROVED,
    BLANKS_UNPROVED
};

enum { DET = MAX_INPUTS + RREF_DET, X = MAX_INPUTS + RREF_X };

static const struct job_array *output_of(const struct echelon_claim *claim, int output) {
    return array_of(claim->ctx->job, claim_array(claim, output));
}

static struct residue_vectors times_a(const struct echelon_claim *claim, struct residue_vectors vectors) {
    return residue_vectors_map(claim->ctx, rref_matrix_input(claim->ctx->job), false, vectors);
}

// Taking R·v off the pivot entries of any v must leave a null vector of A.
static void check_form(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    struct residue_vectors vectors = residue_vectors_draw(ctx, claim->prime, claim->cols);
    struct residue_vectors images = residue_vectors_map(ctx, claim_array(claim, RREF_RREF), false, vectors);
    for (int64_t k = 0; k < vectors.count && verify_is_sound(ctx); k++) {
        for (int64_t i = 0; i < claim->rank; i++) {
            uint64_t *entry = &vectors.entries[k * claim->cols + claim->pivot_cols[i]];
            *entry = mod_sub(*entry, images.entries[k * claim->rows + i], claim->prime);
        }
    }
    int64_t row = residue_vectors_differ(ctx, times_a(claim, vectors), NULL);
    if (row >= 0)
        verify_refute(ctx, claim_array(claim, RREF_RREF), "its rows do not span row %" PRId64 " of a", row);
    verify_note(ctx, FORM_PROBED);
}

static void check_x(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    struct residue_vectors vectors = residue_vectors_draw(ctx, claim->prime, ctx->job->inputs[RREF_B].cols);
    for (int64_t i = 0; vectors.entries && i < vectors.count * vectors.length; i++)
        if (claim->blank_sides[i % vectors.length])
            vectors.entries[i] = 0;
    struct residue_vectors wanted = residue_vectors_map(ctx, RREF_B, false, vectors);
    struct residue_vectors images = times_a(claim, residue_vectors_map(ctx, X, false, vectors));
    int64_t row = residue_vectors_differ(ctx, images, &wanted);
    if (row >= 0)
        verify_refute(ctx, X, "a times x differs from b in row %" PRId64, row);
    verify_note(ctx, X_PROBED);
}

static void check_inverse(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    struct residue_vectors vectors = residue_vectors_draw(ctx, claim->prime, claim->cols);
    struct residue_vectors images =
        times_a(claim, residue_vectors_map(ctx, claim_array(claim, RREF_INVERSE), false, vectors));
    int64_t row = residue_vectors_differ(ctx, images, &vectors);
    if (row >= 0)
        verify_refute(ctx, claim_array(claim, RREF_INVERSE),
                      "a times it differs from the identity in row %" PRId64, row);
    verify_note(ctx, INVERSE_PROBED);
}

static void check_nullspace(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    struct residue_vectors sums =
        residue_vectors_map(ctx, claim_array(claim, RREF_NULLSPACE), true,
                            residue_vectors_draw(ctx, claim->prime, output_of(claim, RREF_NULLSPACE)->rows));
    int64_t row = residue_vectors_differ(ctx, times_a(claim, sums), NULL);
    if (row >= 0)
        verify_refute(ctx, claim_array(claim, RREF_NULLSPACE),
                      "row %" PRId64 " of a does not send all its rows to 0", row);
    verify_note(ctx, NULLSPACE_PROBED);
}

static bool has_blank_side(const struct echelon_claim *claim) {
    for (int64_t k = 0; k < claim->ctx->job->outputs[RREF_X].cols; k++)
        if (claim->blank_sides[k])
            return true;
    return false;
}

// Without unknowns, x has no entries to be blank, and a side has a solution just if it is 0.
static void find_blank_sides_of_empty_x(const struct echelon_claim *claim) {
    for (struct pass pass = verify_pass(claim->ctx, RREF_B); pass_next(&pass);)
        for (int64_t i = 0; i < pass.tile.rows; i++)
            for (int64_t k = 0; k < pass.tile.cols; k++)
                claim->blank_sides[pass.tile.col + k] |=
                    load_residue(matrix_row(pass.values, i), pass.values.type, k, claim->prime) != 0;
}

static void check_status_and_det(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    bool is_full = claim->rank == claim->cols;
    enum status status = has_blank_side(claim)                                 ? STATUS_INCONSISTENT
                         : output_of(claim, RREF_INVERSE)->present && !is_full ? STATUS_SINGULAR
                                                                               : STATUS_OK;
    if (ctx->status != status)
        verify_refute(ctx, NO_ARRAY, "the status is %s, but the outputs call for %s",
                      status_name(ctx->status), status_name(status));
    if (claim->rows != claim->cols)
        return;
    uint64_t det = verify_integer(ctx, DET);
    if (det >= claim->prime.value || (det != 0) != is_full)
        verify_refute(ctx, DET, "is %" PRIu64 ", which no matrix of rank %" PRId64 " has", det, claim->rank);
}

static void compare(struct verify_context *ctx, int output, int64_t count, const int64_t *found,
                    const int64_t *plain) {
    for (int64_t k = 0; k < count && verify_is_sound(ctx); k++)
        if (found[k] != plain[k])
            verify_refute(ctx, output_array(output),
                          "has %" PRId64 " where a plain elimination gives %" PRId64, found[k], plain[k]);
}

static bool recompute(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    int64_t sides = ctx->job->outputs[RREF_X].cols;
    const struct plain_echelon *shared = has_blank_side(claim) ? NULL : ctx->shared;
    if (!shared && ctx->allowance == 0)
        return false;
    struct plain_echelon plain = shared ? *shared : plain_echelon_of(ctx, claim->prime, sides);
    if (!plain.is_done)
        return false;
    compare(ctx, RREF_RANK, 1, &claim->rank, &plain.rank);
    compare(ctx, RREF_PIVOT_COLS, plain.rank, claim->pivot_cols, plain.pivot_cols);
    compare(ctx, RREF_PIVOT_ROWS, plain.rank, claim->pivot_rows, plain.pivot_rows);
    uint64_t det = claim->rows == claim->cols ? verify_integer(ctx, DET) : plain.det;
    if (det != plain.det)
        verify_refute(ctx, DET, "is %" PRIu64 ", but a plain elimination gives %" PRIu64, det, plain.det);
    for (int64_t k = 0; k < sides; k++)
        if (claim->blank_sides[k] && !plain.unsolvable[k])
            verify_refute(ctx, X, "column %" PRId64 " is blank, but has a solution", k);
    verify_note(ctx, RECOMPUTED);
    return true;
}

static void note_gaps(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    bool is_inverted = output_of(claim, RREF_INVERSE)->present && claim->rank == claim->cols;
    bool is_spanned = output_of(claim, RREF_RREF)->present ||
                      output_of(claim, RREF_NULLSPACE)->rows >= claim->cols - claim->rank;
    if (claim->rank > 0 && !is_inverted)
        verify_note(ctx, RANK_MAY_BE_LOWER);
    if (!is_spanned)
        verify_note(ctx, RANK_MAY_BE_HIGHER);
    if (claim->rank > 0)
        verify_note(ctx, PIVOT_ROWS_UNPROVED);
    if (claim->rows == claim->cols && claim->rank == claim->cols)
        verify_note(ctx, DET_UNPROVED);
    if (claim->cols > 0 && has_blank_side(claim))
        verify_note(ctx, BLANKS_UNPROVED);
}

static uint64_t modulus_of(struct verify_context *ctx) {
    return ctx->job->inputs[RREF_MODULUS].present ? verify_integer(ctx, RREF_MODULUS) : 2;
}

static void verify(struct verify_context *ctx) {
    const struct job *job = ctx->job;
    const struct job_array *outputs = job->outputs;
    uint64_t prime = modulus_of(ctx);
    if (!is_prime(prime) || (dtype_is_signed_integer(job->inputs[RREF_MODULUS].type) && prime > INT64_MAX)) {
        verify_refute(ctx, NO_ARRAY, "there is an answer, but the modulus is not prime");
        return;
    }
    if (job->inputs[RREF_A_BITS].present && prime != 2) {
        verify_refute(ctx, NO_ARRAY, "there is an answer, but the modulus of packed bits is not 2");
        return;
    }
    struct echelon_claim claim = {ctx, modulus_make(prime), job->inputs[RREF_A].rows,
                                  job->inputs[RREF_A].cols};
    if (!echelon_claim_read(&claim))
        return;
    if (outputs[RREF_X].present && claim.cols == 0)
        find_blank_sides_of_empty_x(&claim);
    if (output_of(&claim, RREF_RREF)->present && echelon_claim_fits(&claim, RREF_RREF))
        check_form(&claim);
    if (outputs[RREF_X].present && echelon_claim_fits(&claim, RREF_X))
        check_x(&claim);
    if (output_of(&claim, RREF_INVERSE)->present && echelon_claim_fits(&claim, RREF_INVERSE) &&
        claim.rank == claim.cols)
        check_inverse(&claim);
    if (output_of(&claim, RREF_NULLSPACE)->present && echelon_claim_fits(&claim, RREF_NULLSPACE))
        check_nullspace(&claim);
    check_status_and_det(&claim);
    if (verify_is_sound(ctx) && !recompute(&claim))
        note_gaps(&claim);
}

// One elimination serves all problems but those that claim to have no solution.
static const void *study_shared(struct verify_context *ctx) {
    const struct job_array *inputs = ctx->job->inputs;
    if (ctx->allowance == 0 || inputs[rref_matrix_input(ctx->job)].batched || inputs[RREF_MODULUS].batched)
        return NULL;
    uint64_t prime = modulus_of(ctx);
    struct plain_echelon *plain = verify_alloc(ctx, 1, sizeof *plain);
    if (!plain || !is_prime(prime))
        return NULL;
    *plain = plain_echelon_of(ctx, modulus_make(prime), 0);
    return plain->is_done ? plain : NULL;
}

static double recomputing_steps(const struct job *job) {
    double rows = (double)job->inputs[RREF_A].rows;
    double width = (double)job->inputs[RREF_A].cols + (double)job->outputs[RREF_X].cols;
    double pivots = (double)min_size(job->inputs[RREF_A].rows, job->inputs[RREF_A].cols);
    return 3 * (rows * width * (pivots + 1) - (rows + width - 2 * pivots / 3) * pivots * pivots / 2) +
           300 * pivots;
}

const struct verifier rref_verifier = {
    .findings =
        {[RECOMPUTED] = {PROVED, "rank, pivots, det and status are those of a plain elimination"},
         [FORM_PROBED] = {PROBABLE, "rref is in reduced echelon form, and spans every row of a"},
         [X_PROBED] = {PROBABLE, "x solves the system, with its free variables at 0"},
         [INVERSE_PROBED] = {PROBABLE, "inverse is the inverse, and so the rank is full"},
         [NULLSPACE_PROBED] = {PROBABLE, "nullspace holds null vectors, one for each free column"},
         [RANK_MAY_BE_LOWER] = {UNCHECKED,
                                "that the pivot columns are independent, which was not recomputed"},
         [RANK_MAY_BE_HIGHER] = {UNCHECKED,
                                 "that the pivot columns span the others, which was not recomputed"},
         [PIVOT_ROWS_UNPROVED] = {UNCHECKED, "pivot_rows, which are distinct rows but were not recomputed"},
         [DET_UNPROVED] = {UNCHECKED, "det, which is not 0 but was not recomputed"},
         [BLANKS_UNPROVED] = {UNCHECKED,
                              "that the blank columns of x have no solution, which was not recomputed"}},
    .verify = verify,
    .study_shared = study_shared,
    .recomputing_steps = recomputing_steps,
    .flagged_answers = 1U << STATUS_SINGULAR | 1U << STATUS_INCONSISTENT,
};
