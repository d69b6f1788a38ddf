// What is known of a system once it is solved, and the status that follows from it.
#pragma once

#include "core/kernels/accuracy.h"
#include "core/status.h"

struct solve_report {
    double det_sign, det_sign_imag; // 0 if singular, and then the fields below mean nothing
    double log_abs_det, rcond;
    double scaled_rcond;
    double backward_error, inverse_error; // 0 if not computed
    bool has_grown; // the factors are past growth_limit, so that nothing here is certain
};

SHARED_INLINE bool solve_is_singular(struct solve_report report) {
    return report.det_sign == 0 && report.det_sign_imag == 0;
}

// One entry per problem in each. Those of det_sign are complex if the problem is.
struct solve_scalars {
    double *det_sign, *log_abs_det, *rcond;
    double *backward_error; // may be NULL
    uint8_t *status_codes;
    bool blanks_determinant;
};

SHARED_INLINE void solve_conclude(struct solve_report report, enum dtype type, int64_t order,
                                  struct solve_scalars to, int64_t problem) {
    bool singular = solve_is_singular(report);
    double promise = promised_error(type, order);
    bool trusted = !report.has_grown && report.scaled_rcond >= machine_epsilon(type) &&
                   isfinite(report.log_abs_det) && report.backward_error <= promise &&
                   report.inverse_error <= promise;
    report.log_abs_det = singular ? -(double)INFINITY : report.log_abs_det;
    if (to.blanks_determinant) {
        memset(&report.det_sign, 0xff, sizeof report.det_sign);
        report.det_sign_imag = report.log_abs_det = report.det_sign;
    }
    to.det_sign[problem * dtype_parts(type)] = report.det_sign;
    if (dtype_is_complex(type))
        to.det_sign[2 * problem + 1] = report.det_sign_imag;
    to.log_abs_det[problem] = report.log_abs_det;
    to.rcond[problem] = singular ? 0 : report.rcond;
    if (to.backward_error)
        to.backward_error[problem] = singular ? (double)NAN : report.backward_error;
    to.status_codes[problem] = singular ? STATUS_SINGULAR : trusted ? STATUS_OK : STATUS_ILL_CONDITIONED;
}

// For kernels that solve many small systems. They leave the rare ones that need more care pending.
SHARED_INLINE void solve_conclude_or_defer(struct solve_report report, enum dtype type, int64_t order,
                                           struct solve_scalars to, int64_t problem) {
    solve_conclude(report, type, order, to, problem);
    bool is_accurate = max_or_nan(report.backward_error, report.inverse_error) <= promised_error(type, order);
    if (report.has_grown || (!solve_is_singular(report) && !is_accurate))
        to.status_codes[problem] = STATUS_PENDING;
}
