// Verifying `rref`. Shapes and random vectors show that the claimed pivot columns span all the others. That
// they are independent takes a certificate. Big integers are checked by their residues.
#include "jobs/common/tools/reduction.h"
#include "jobs/common/tools/verifier.h"
#include "jobs/rref/fields.h"
#include "jobs/rref/tools/certificate.h"
#include "jobs/rref/tools/echelon_shape.h"
#include "jobs/rref/tools/factors.h"
#include "jobs/rref/tools/residue_vectors.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <string.h>

enum { RECOMPUTED, FORM_PROBED, X_PROBED, INVERSE_PROBED, NULLSPACE_PROBED, CERTIFIED, REDUCED, UNCERTIFIED };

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

static bool has_same_pivots(const struct echelon_claim *claim, const struct echelon_claim *other) {
    size_t bytes = (size_t)claim->rank * sizeof(int64_t);
    return claim->prime.value == other->prime.value && claim->rank == other->rank &&
           memcmp(claim->pivot_rows, other->pivot_rows, bytes) == 0 &&
           memcmp(claim->pivot_cols, other->pivot_cols, bytes) == 0;
}

// Returns the finding.
static int check_certificate(const struct echelon_claim *claim) {
    struct verify_context *ctx = claim->ctx;
    int64_t sides = has_blank_side(claim) ? ctx->job->outputs[RREF_X].cols : 0;
    const struct certificate *shared = ctx->shared;
    if (ctx->recomputing == RECOMPUTE_NEVER)
        return UNCERTIFIED;
    struct certificate certificate =
        shared && sides == 0 && has_same_pivots(claim, shared->claim) ? *shared : certify(claim, sides);
    if (!certificate.claim)
        return UNCERTIFIED;
    uint64_t det = claim->rows == claim->cols ? verify_integer(ctx, DET) : certificate.det;
    if (det != certificate.det)
        verify_refute(ctx, DET, "is %" PRIu64 " modulo %" PRIu64 ", but the pivots multiply to %" PRIu64, det,
                      claim->prime.value, certificate.det);
    for (int64_t k = 0; k < sides; k++)
        if (claim->blank_sides[k] && !certificate.unsolvable[k])
            verify_refute(ctx, X, "column %" PRId64 " is blank, but has a solution", k);
    return certificate.is_helped ? CERTIFIED : RECOMPUTED;
}

static uint64_t modulus_of(struct verify_context *ctx) {
    return ctx->job->inputs[RREF_MODULUS].present ? verify_integer(ctx, RREF_MODULUS) : 2;
}

static void verify_residues(struct verify_context *ctx) {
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
    if (verify_is_sound(ctx))
        verify_note(ctx, check_certificate(&claim));
}

static int denominator_of(int array) {
    int output = array - MAX_INPUTS;
    return output >= RREF_RREF && output < RREF_UNPACKED_OUTPUTS ? output_array(rref_denominator_of(output))
                                                                 : NO_ARRAY;
}

static void verify(struct verify_context *ctx) {
    for (int array = 0; array < MAX_ARRAYS; array++)
        if (denominator_of(array) != NO_ARRAY && array_of(ctx->job, denominator_of(array))->present)
            verify_denominator(ctx, array, denominator_of(array));
    verify_reduced(ctx, RREF_MODULUS, denominator_of, verify_residues);
    if (ctx->job->variant == VARIANT_INTEGERS)
        ctx->findings = (ctx->findings & 1U << UNCERTIFIED) | 1U << REDUCED;
}

// Outputs may be read into buffers that do not last.
static const int64_t *kept(struct verify_context *ctx, const int64_t *pivots, int64_t rank) {
    int64_t *copy = verify_alloc(ctx, rank, sizeof *copy);
    return copy ? memcpy(copy, pivots, (size_t)rank * sizeof *copy) : NULL;
}

static void certify_shared(struct verify_context *ctx) {
    const struct job_array *a = &ctx->job->inputs[RREF_A];
    uint64_t prime = modulus_of(ctx);
    struct echelon_claim *claim = verify_alloc(ctx, 1, sizeof *claim);
    struct certificate *certificate = verify_alloc(ctx, 1, sizeof *certificate);
    if (!claim || !certificate || !is_prime(prime))
        return;
    *claim = (struct echelon_claim){ctx, modulus_make(prime), a->rows, a->cols};
    if (!echelon_claim_read(claim))
        return;
    *certificate = certify(claim, 0);
    claim->pivot_rows = kept(ctx, claim->pivot_rows, claim->rank);
    claim->pivot_cols = kept(ctx, claim->pivot_cols, claim->rank);
    ctx->shared = certificate->claim ? certificate : NULL;
}

// One certificate serves all problems but those that claim to have no solution.
static const void *study_shared(struct verify_context *ctx) {
    const struct job_array *inputs = ctx->job->inputs;
    if (ctx->recomputing != RECOMPUTE_NEVER && !inputs[rref_matrix_input(ctx->job)].batched &&
        !inputs[RREF_MODULUS].batched)
        verify_reduced(ctx, RREF_MODULUS, denominator_of, certify_shared);
    return ctx->shared;
}

static double helper_flops(const struct job *job) {
    struct job modular = *job;
    modular.variant = VARIANT_NONE;
    modular.derived[RREF_RESIDUE_TYPE] =
        job->variant == VARIANT_INTEGERS ? DTYPE_U64 : job->derived[RREF_RESIDUE_TYPE];
    return factors_need_helper(job) ? kind_of(&modular)->cost_model(&modular, false).flops : 0;
}

const struct verifier rref_verifier = {
    .findings = {[RECOMPUTED] = {PROVED, "rank, pivots, det and status are those of a plain elimination"},
                 [FORM_PROBED] = {PROBABLE, "rref is in reduced echelon form, and spans every row of a"},
                 [X_PROBED] = {PROBABLE, "x solves the system, with its free variables at 0"},
                 [INVERSE_PROBED] = {PROBABLE, "inverse is the inverse, and so the rank is full"},
                 [NULLSPACE_PROBED] = {PROBABLE, "nullspace holds null vectors, one for each free column"},
                 [CERTIFIED] = {PROBABLE,
                                "rank, pivots, det and status are those of factors that multiply to a"},
                 [REDUCED] = {PROBABLE,
                              "the outputs are in lowest terms, and are right modulo random primes"},
                 [UNCERTIFIED] = {UNCHECKED, "rank, pivots, det and status, for which a was not factored"}},
    .verify = verify,
    .study_shared = study_shared,
    .helper_flops = helper_flops,
    .flagged_answers = 1U << STATUS_SINGULAR | 1U << STATUS_INCONSISTENT,
};
