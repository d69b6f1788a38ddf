// Verifying `solve`: residuals for x and the inverse, and for the scalars a plain inversion or a certificate.
#include "core/kernels/accuracy.h"
#include "jobs/common/tools/verifier.h"
#include "jobs/solve/fields.h"
#include "jobs/solve/tools/certificate.h"
#include "jobs/solve/tools/family.h"
#include "jobs/solve/tools/plain_inverse.h"
#include "jobs/solve/tools/residuals.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>

enum {
    X_BY_COLUMNS,
    INVERSE_BY_COLUMNS,
    BACKWARD_ERROR_RECOMPUTED,
    DET_RECOMPUTED,
    RCOND_RECOMPUTED,
    SINGULAR_CONFIRMED,
    X_PROBED,
    INVERSE_PROBED,
    DET_CERTIFIED,
    BACKWARD_ERROR_BOUNDED,
    DET_BOUNDED,
    DET_SENSITIVE,
    RCOND_BOUNDED,
    SINGULAR_UNCONFIRMED,
    NOTHING_PROMISED
};

enum {
    X = MAX_INPUTS + SOLVE_X,
    INVERSE = MAX_INPUTS + SOLVE_INVERSE,
    DET_SIGN = MAX_INPUTS + SOLVE_DET_SIGN,
    LOG_ABS_DET = MAX_INPUTS + SOLVE_LOG_ABS_DET,
    RCOND = MAX_INPUTS + SOLVE_RCOND,
    BACKWARD_ERROR = MAX_INPUTS + SOLVE_BACKWARD_ERROR
};

static const double MOST_UNCERTAINTY = 0.25; // of a recomputed value that is to settle anything

enum { PLAIN_ORDER = 200 };                     // up to which a plain inversion is cheap,
#define PLAIN_RESIDUAL_STEPS ((int64_t)1 << 27) // and so are all of x's residuals

// What follows from the matrix alone. For a family, the first two are upper bounds.
struct matrix_facts {
    long double row_norm;
    double log_abs_det_bound; // Hadamard's, with 1-norms
    double col_norm;
    const long double *row_sums;
    double rounding; // of a family's sum, at most, relative to `row_norm`
    struct plain_inverse plain;
};

struct system {
    struct verify_context *ctx;
    int64_t order;
    double promise;
    struct matrix_facts a;
    double complex det_sign;
    double log_abs_det, rcond;
    bool is_rcond_judged;
};

// The solver measured its residual in float64, and against its own sum of a family's terms. That much
// rounding is no flaw.
static double measuring_error(const struct system *system) {
    return promised_error(DTYPE_F64, system->order) / 4 + system->a.rounding;
}

// Of an elimination, against the plain one.
static double relative_error(const struct system *system) {
    return system->promise + system->a.plain.forming_error;
}

static struct strbuf sign_text(double complex sign) {
    return cimag(sign) == 0 ? strbuf_format("%.15g", creal(sign))
                            : strbuf_format("%.15g%+.15gi", creal(sign), cimag(sign));
}

static void check_promise(const struct system *system, int array, struct column_error worst) {
    if (worst.error > system->promise + measuring_error(system))
        verify_refute(system->ctx, array,
                      "column %" PRId64 " has a backward error of %.3g; status ok promises at most %.3g",
                      worst.col, worst.error, system->promise);
}

static bool is_finite(struct verify_context *ctx, int array, struct array_norms norms) {
    if (!isfinite(norms.largest_row_sum) && ctx->status == STATUS_OK)
        verify_refute(ctx, array, "holds NaN or Inf, but the status is ok");
    return verify_is_sound(ctx) && isfinite(norms.largest_row_sum);
}

static void check_x(const struct system *system) {
    struct verify_context *ctx = system->ctx;
    bool is_ok = ctx->status == STATUS_OK;
    double reported = verify_real(ctx, BACKWARD_ERROR);
    struct array_norms x = norms_of(ctx, X, true);
    struct array_norms b = norms_of(ctx, SOLVE_B, true);
    int64_t cols = ctx->job->inputs[SOLVE_B].cols;
    long double *scales = verify_alloc(ctx, cols, sizeof *scales);
    if (is_ok && !(reported >= 0 && reported <= system->promise))
        verify_refute(ctx, BACKWARD_ERROR, "is %.3g; status ok promises at most %.3g", reported,
                      system->promise);
    if (!is_finite(ctx, X, x))
        return;
    for (int64_t k = 0; k < cols; k++)
        scales[k] = system->a.row_norm * x.col_maxima[k] + b.col_maxima[k];
    struct system_claim claim = {X, SOLVE_B, cols, scales};
    bool is_cheap = size_mul(system->order * system->order, cols) <= PLAIN_RESIDUAL_STEPS;
    bool recomputes = ctx->recomputing == RECOMPUTE_AUTO ? is_cheap : ctx->recomputing == RECOMPUTE_ALWAYS;
    if (!recomputes && probes_pay(ctx, &claim) &&
        (!is_ok || probes_keep_within(ctx, &claim, system->promise + system->a.rounding))) {
        verify_note(ctx, is_ok ? X_PROBED : NOTHING_PROMISED);
        verify_note(ctx, BACKWARD_ERROR_BOUNDED);
        return;
    }
    struct column_error worst =
        worst_column(ctx, &claim, is_ok ? system->promise + measuring_error(system) : INFINITY);
    if (is_ok)
        check_promise(system, X, worst);
    if (!(fabs(reported - worst.error) <=
          measuring_error(system) + worst.error * (2 * system->a.rounding + 0x1p-10)))
        verify_refute(ctx, BACKWARD_ERROR, "is %.3g, but that of x is %.3g", reported, worst.error);
    verify_note(ctx, is_ok ? X_BY_COLUMNS : NOTHING_PROMISED);
    verify_note(ctx, BACKWARD_ERROR_RECOMPUTED);
}

// An estimate can only be too high. Beyond the usual factor of 10 it is doubtful, and beyond 100 useless.
static void check_rcond(struct system *system, double exact) {
    if (exact < DBL_MIN)
        return;
    if (system->rcond < exact / 2 || system->rcond > exact * 100)
        verify_refute(system->ctx, RCOND, "is %.3g, but the inverse's norm gives %.3g", system->rcond, exact);
    system->is_rcond_judged |= system->rcond <= exact * 10;
}

// The promise is about the inverse as a whole, so every column's residual is measured against its norm.
static void check_inverse(struct system *system) {
    struct verify_context *ctx = system->ctx;
    struct array_norms inverse = norms_of(ctx, INVERSE, true);
    long double *scales = verify_alloc(ctx, system->order, sizeof *scales);
    if (!is_finite(ctx, INVERSE, inverse))
        return;
    long double scale = system->a.row_norm * inverse.largest_row_sum + 1;
    for (int64_t k = 0; k < system->order; k++)
        scales[k] = scale;
    struct system_claim claim = {INVERSE, NO_ARRAY, system->order, scales};
    bool is_probed =
        probes_pay(ctx, &claim) && probes_keep_within(ctx, &claim, system->promise + system->a.rounding);
    if (!is_probed)
        check_promise(system, INVERSE, worst_column(ctx, &claim, system->promise + measuring_error(system)));
    verify_note(ctx, is_probed ? INVERSE_PROBED : INVERSE_BY_COLUMNS);
    if (system->order > 0 &&
        (long double)system->order * scale * (system->promise + system->a.rounding) < MOST_UNCERTAINTY)
        check_rcond(system, 1 / system->a.col_norm / inverse.largest_col_sum);
}

static bool has_determinant(const struct verify_context *ctx) {
    return ctx->job->options[SOLVE_PRECISION] == PRECISION_FULL;
}

static bool is_certified(const struct verify_context *ctx) {
    return ctx->helper && ctx->recomputing == RECOMPUTE_AUTO && ctx->job->inputs[SOLVE_A].rows > PLAIN_ORDER;
}

static void check_ranges(const struct system *system) {
    struct verify_context *ctx = system->ctx;
    if (!(system->rcond >= 0 && system->rcond <= 1))
        verify_refute(ctx, RCOND, "is %g; it must be from 0 to 1", system->rcond);
    if (!has_determinant(ctx))
        return;
    bool is_complex = dtype_is_complex(ctx->job->inputs[SOLVE_A].type);
    if (!(fabsl(extended_modulus(system->det_sign) - 1) <= (is_complex ? system->promise : 0)))
        verify_refute(ctx, DET_SIGN, "is %s; it must %s", sign_text(system->det_sign).text,
                      is_complex ? "have the modulus 1" : "be 1 or -1");
    double bound = system->a.log_abs_det_bound;
    if (!(isfinite(system->log_abs_det) && system->log_abs_det <= bound + 1))
        verify_refute(ctx, LOG_ABS_DET, "is %g; it must be finite, and the rows' norms bound it by %g",
                      system->log_abs_det, bound);
}

static void check_blank(struct verify_context *ctx, int array, const char *setting) {
    const struct job_array *shape = array_of(ctx->job, array);
    if (shape->present)
        for (struct pass pass = verify_pass(ctx, array); pass_next(&pass);)
            for (int64_t i = 0; i < pass.tile.rows; i++)
                for (int64_t j = 0; j < pass.tile.cols * dtype_parts(shape->type); j++)
                    if (!isnan(load_real(matrix_row(pass.values, i), dtype_of_part(shape->type), j)))
                        verify_refute(ctx, array, "is not blank, but %s", setting);
}

static void check_singular(const struct system *system) {
    struct verify_context *ctx = system->ctx;
    const struct plain_inverse *plain = &system->a.plain;
    double sensitivity = plain->det_sensitivity * relative_error(system);
    if (plain->is_done && sensitivity + plain->det_uncertainty < MOST_UNCERTAINTY)
        verify_refute(ctx, NO_ARRAY, "the status is singular, but the matrix has an inverse");
    if (has_determinant(ctx) && system->det_sign != 0)
        verify_refute(ctx, DET_SIGN, "is %s, but the status is singular", sign_text(system->det_sign).text);
    if (has_determinant(ctx) && system->log_abs_det != -INFINITY)
        verify_refute(ctx, LOG_ABS_DET, "is %g, but the status is singular", system->log_abs_det);
    if (system->rcond != 0)
        verify_refute(ctx, RCOND, "is %g, but the status is singular", system->rcond);
    check_blank(ctx, X, "the status is singular");
    check_blank(ctx, INVERSE, "the status is singular");
    check_blank(ctx, BACKWARD_ERROR, "the status is singular");
    verify_note(ctx, plain->is_done && sensitivity >= MOST_UNCERTAINTY ? SINGULAR_CONFIRMED
                                                                       : SINGULAR_UNCONFIRMED);
}

static void check_determinant(const struct system *system) {
    struct verify_context *ctx = system->ctx;
    const struct plain_inverse *plain = &system->a.plain;
    double uncertainty = plain->det_sensitivity * relative_error(system) + plain->det_uncertainty;
    if (!plain->is_done || !(uncertainty < MOST_UNCERTAINTY)) {
        verify_note(ctx, plain->is_done ? DET_SENSITIVE : DET_BOUNDED);
        return;
    }
    const double widest_logarithm = 750; // of a double; the sum may cancel terms of this size
    double rounding =
        promised_error(DTYPE_F64, system->order) * (widest_logarithm + fabs(plain->log_abs_det));
    if (!(extended_modulus(system->det_sign - plain->det_sign) <= uncertainty + rounding))
        verify_refute(ctx, DET_SIGN, "is %s, but another elimination gives %s",
                      sign_text(system->det_sign).text, sign_text(plain->det_sign).text);
    if (!(fabs(system->log_abs_det - plain->log_abs_det) <= uncertainty + rounding))
        verify_refute(ctx, LOG_ABS_DET, "is %.17g, but another elimination gives %.17g", system->log_abs_det,
                      plain->log_abs_det);
    verify_note(ctx, is_certified(ctx) ? DET_CERTIFIED : DET_RECOMPUTED);
}

static void check_scalars(struct system *system) {
    const struct plain_inverse *plain = &system->a.plain;
    if (has_determinant(system->ctx))
        check_determinant(system);
    if (plain->is_done && plain->det_sensitivity * relative_error(system) < MOST_UNCERTAINTY &&
        plain->rcond_sensitivity * relative_error(system) < MOST_UNCERTAINTY)
        check_rcond(system, plain->rcond);
}

static struct matrix_facts facts_of(struct verify_context *ctx) {
    struct array_norms norms = norms_of(ctx, SOLVE_A, ctx->job->outputs[SOLVE_INVERSE].present);
    const long double *roundings = family_roundings(ctx, NULL);
    struct matrix_facts facts = {.col_norm = norms.largest_col_sum, .row_sums = norms.row_sums};
    long double largest_rounding = 0;
    for (int64_t i = 0; i < ctx->job->inputs[SOLVE_A].rows && verify_is_sound(ctx); i++) {
        long double rounding = roundings ? roundings[i] : 0;
        facts.row_norm = larger(facts.row_norm, norms.row_sums[i] + rounding);
        facts.log_abs_det_bound += (double)logl(norms.row_sums[i] + rounding);
        largest_rounding = larger(largest_rounding, rounding);
    }
    facts.rounding = largest_rounding == 0 ? 0 : (double)(largest_rounding / facts.row_norm);
    return facts;
}

static struct plain_inverse factor_again(struct verify_context *ctx, const struct matrix_facts *facts) {
    if (ctx->recomputing == RECOMPUTE_NEVER || !verify_is_sound(ctx))
        return (struct plain_inverse){0};
    return is_certified(ctx) ? certify_determinant(ctx, facts->row_sums) : plain_inverse_of(ctx);
}

static const void *study_shared(struct verify_context *ctx) {
    const struct job_array *inputs = ctx->job->inputs;
    if (inputs[SOLVE_A].batched || inputs[SOLVE_TERMS].batched || inputs[SOLVE_COEFFICIENTS].batched)
        return NULL;
    struct matrix_facts *facts = verify_alloc(ctx, 1, sizeof *facts);
    if (!facts)
        return NULL;
    struct family family;
    family_open(&family, ctx);
    *facts = facts_of(ctx);
    facts->plain = factor_again(ctx, facts);
    family_close(&family, ctx);
    return facts;
}

static void verify(struct verify_context *ctx) {
    enum dtype type = ctx->job->inputs[SOLVE_A].type;
    struct matrix sign = verify_view_all(ctx, DET_SIGN);
    struct family family;
    family_open(&family, ctx);
    const struct job *job = ctx->job;
    bool has_inverse = job->outputs[SOLVE_INVERSE].present;
    struct system system = {.ctx = ctx,
                            .order = job->inputs[SOLVE_A].rows,
                            .promise = promised_error(type, job->inputs[SOLVE_A].rows),
                            .det_sign = sign.data ? load_number(sign.data, sign.type, 0) : 0,
                            .log_abs_det = verify_real(ctx, LOG_ABS_DET),
                            .rcond = verify_real(ctx, RCOND)};
    system.a = ctx->shared ? *(const struct matrix_facts *)ctx->shared : facts_of(ctx);
    if (ctx->status == STATUS_OK && verify_is_sound(ctx))
        check_ranges(&system);
    if (!has_determinant(ctx)) {
        check_blank(ctx, DET_SIGN, "the precision is mixed");
        check_blank(ctx, LOG_ABS_DET, "the precision is mixed");
    }
    if (ctx->status != STATUS_SINGULAR && job->outputs[SOLVE_X].present)
        check_x(&system);
    if (ctx->status == STATUS_OK && has_inverse)
        check_inverse(&system);
    bool is_promised = ctx->status == STATUS_SINGULAR ||
                       (ctx->status == STATUS_OK && (has_determinant(ctx) || !is_certified(ctx)));
    if (!ctx->shared && is_promised)
        system.a.plain = factor_again(ctx, &system.a);
    if (ctx->status == STATUS_SINGULAR) {
        check_singular(&system);
    } else if (ctx->status == STATUS_OK) {
        check_scalars(&system);
        verify_note(ctx, system.is_rcond_judged ? RCOND_RECOMPUTED : RCOND_BOUNDED);
    } else {
        verify_note(ctx, NOTHING_PROMISED);
    }
    family_close(&family, ctx);
}

static double helper_flops(const struct job *job) {
    const struct job_array *a = &job->inputs[SOLVE_A];
    return a->rows > PLAIN_ORDER ? real_multiplications(a->type) * pow((double)a->rows, 3) * 2 / 3 : 0;
}

const struct verifier solve_verifier = {
    .findings =
        {[X_BY_COLUMNS] = {PROVED, "x keeps the promised backward error, by its residuals"},
         [INVERSE_BY_COLUMNS] = {PROVED, "inverse keeps the promised backward error, by its residuals"},
         [BACKWARD_ERROR_RECOMPUTED] = {PROVED, "backward_error is that of x"},
         [DET_RECOMPUTED] = {PROVED, "det_sign and log_abs_det agree with a plain elimination"},
         [RCOND_RECOMPUTED] = {PROVED, "rcond is within 10 times that from the inverse's norm"},
         [SINGULAR_CONFIRMED] = {PROVED, "the matrix is singular to working precision"},
         [X_PROBED] = {PROBABLE, "x keeps the promised backward error, by random sums of its columns"},
         [INVERSE_PROBED] = {PROBABLE,
                             "inverse keeps the promised backward error, by random sums of its columns"},
         [DET_CERTIFIED] = {PROBABLE, "det_sign and log_abs_det are those of factors that multiply to a"},
         [BACKWARD_ERROR_BOUNDED] = {UNPROVED, "the value of backward_error, which is in range"},
         [DET_BOUNDED] = {UNCHECKED, "det_sign and log_abs_det, for which a was not factored"},
         [DET_SENSITIVE] = {UNCHECKED,
                            "det_sign and log_abs_det, which rounding could change too much to compare"},
         [RCOND_BOUNDED] = {UNPROVED, "rcond, which is in range"},
         [SINGULAR_UNCONFIRMED] = {UNCHECKED, "that the matrix is singular, which was not confirmed"},
         [NOTHING_PROMISED] = {UNPROVED, "results with status ill_conditioned, which promises nothing"}},
    .verify = verify,
    .study_shared = study_shared,
    .helper_flops = helper_flops,
    .flagged_answers = 1U << STATUS_SINGULAR | 1U << STATUS_ILL_CONDITIONED,
};
