// Hager's estimate of the 1-norm of an inverse, for the scaled matrix and the given one together. Each has
// two starting vectors, so that one pass over the factors serves four searches.
//
// A pass with the inverse gives a lower bound and signs; one with its transpose gives another bound and the
// column to try next. On the side of the matrix's rows, vectors are in pivot order.
#include "linalg/real_system.h"

enum { STARTS = CONDITION_VECTORS / 2, FIRST_PASSES = 3 };

// vectors = S⁻ᴴ·vectors. A rank holds whole rows of the factors, so here each adds its share of a panel's
// sums where the plain solve would broadcast.
static void solve_transposed(const struct estimator *estimator) {
    const struct elimination *e = &estimator->system->e;
    mix_rows(&estimator->system->mixing, estimator->vectors, true);
    if (elimination_holds_factors(e)) {
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER_TRANSPOSED, e->a, estimator->vectors);
        e->kernels->solve_triangle(e->backend, TRIANGLE_LOWER_TRANSPOSED, e->a, estimator->vectors);
        return;
    }
    for (int64_t step = 0; step < 2 * e->panel_count; step++) {
        bool upper = step < e->panel_count;
        const struct panel *panel = &e->panels[upper ? step : 2 * e->panel_count - 1 - step];
        struct matrix columns = matrix_cols(e->a, panel->col, panel->cols);
        struct matrix place = matrix_rows(estimator->vectors, panel->col, panel->cols);
        if (!group_is_root(e->group))
            e->kernels->indicator(e->backend, place, NULL);
        elimination_multiply(e, PRODUCT_SUBTRACT_TRANSPOSED, place,
                             upper ? rows_above(panel, columns) : rows_below(panel, columns),
                             upper ? rows_above(panel, estimator->local)
                                   : rows_below(panel, estimator->local));
        group_sum(e->group, place);
        e->kernels->solve_triangle(e->backend, upper ? TRIANGLE_UPPER_TRANSPOSED : TRIANGLE_LOWER_TRANSPOSED,
                                   elimination_factors(e, panel), place);
        elimination_keep(e, panel, estimator->local, place);
    }
    group_broadcast(e->group, ROOT, estimator->vectors); // ranks on unlike hardware might see other peaks
}

static void solve_plain(const struct estimator *estimator) {
    const struct elimination *e = &estimator->system->e;
    if (elimination_holds_factors(e)) {
        real_system_solve(estimator->system, estimator->vectors, estimator->vectors);
        return;
    }
    for (int64_t i = 0, mine = 0; i < e->rank; i++)
        if (group_owner(e->group, e->pivot_rows[i]) == e->group->comm->rank)
            e->indices[mine++] = i;
    e->kernels->select(e->backend, estimator->local, estimator->vectors,
                       (struct selection){.rows = e->a.rows, .from_rows = e->indices});
    real_system_solve(estimator->system, estimator->local, estimator->vectors);
}

static void run_passes(struct estimator *estimator, int count) {
    const struct real_system *system = estimator->system;
    for (int end = estimator->passes + count; estimator->passes < end; estimator->passes++) {
        bool transposed = estimator->passes % 2 != 0;
        if (transposed)
            solve_transposed(estimator);
        else
            solve_plain(estimator);
        system->e.kernels->steer(
            system->e.backend, estimator->vectors,
            (struct steering){.to_peaks = transposed,
                              .first_weighted = STARTS,
                              .exponents = transposed ? estimator->row_exponents : system->col_exponents,
                              .top_exponent = estimator->top_col_exponent,
                              .findings = estimator->findings[estimator->passes]});
    }
}

// The given matrix's vectors are kept below 1, to suit float32. This is the exponent that a pass's lack.
static int lacking_exponent(const struct estimator *estimator, int pass, int vector) {
    if (vector < STARTS)
        return 0;
    if (pass % 2 != 0)
        return estimator->top_col_exponent;
    return pass == 0 ? estimator->top_row_exponent
                     : estimator->row_exponents[estimator->findings[pass - 1][vector].peak];
}

static double bound_of(const struct estimator *estimator, int pass, int vector) {
    return times_power_of_two(estimator->findings[pass][vector].size,
                              lacking_exponent(estimator, pass, vector));
}

// Returns whether the last pass raised a norm enough to go on.
static bool take_norms(const struct estimator *estimator, double norms[2]) {
    bool grew = false;
    norms[0] = norms[1] = 0;
    for (int pass = 0; pass < estimator->passes; pass++) {
        grew = false;
        for (int v = 0; v < CONDITION_VECTORS; v++) {
            double bound = bound_of(estimator, pass, v);
            grew |= bound > CONDITION_GROWTH * norms[v / STARTS];
            norms[v / STARTS] = max_or_nan(norms[v / STARTS], bound);
        }
    }
    return grew;
}

// With these and the columns' exponents, S⁻¹ becomes the inverse of A, once A's largest entry is normalized.
static void list_exponents(struct estimator *estimator) {
    const struct real_system *system = estimator->system;
    for (int64_t i = 0; i < system->e.rows; i++) {
        estimator->row_exponents[i] =
            system->row_exponents[system->e.pivot_rows[i]] - system->col_norm.exponent;
        estimator->top_row_exponent = (int)max_size(estimator->top_row_exponent, estimator->row_exponents[i]);
        estimator->top_col_exponent = (int)max_size(estimator->top_col_exponent, system->col_exponents[i]);
    }
}

static void upload_starts(const struct estimator *estimator, struct matrix host) {
    enum dtype part = dtype_of_part(host.type);
    int64_t parts = dtype_parts(host.type);
    for (int64_t i = 0; i < host.rows; i++) {
        for (int v = 0; v < STARTS; v++) {
            double entry = condition_start(v, i, host.rows);
            store_real(matrix_row(host, i), part, v * parts, entry);
            store_real(matrix_row(host, i), part, (STARTS + v) * parts,
                       times_power_of_two(entry, estimator->row_exponents[i] - estimator->top_row_exponent));
        }
    }
    backend_transfer(estimator->system->e.backend, estimator->vectors, host);
}

bool estimator_start(struct estimator *estimator, const struct real_system *system) {
    const struct elimination *e = &system->e;
    *estimator = (struct estimator){.system = system};
    estimator->row_exponents = backend_host_alloc(e->backend, e->rows, sizeof(int32_t));
    void *starts = backend_host_alloc(e->backend, e->rows, CONDITION_VECTORS * dtype_size(e->field.type));
    estimator->vectors = backend_matrix(e->backend, e->field.type, e->rows, CONDITION_VECTORS);
    estimator->local = backend_matrix(e->backend, e->field.type, e->a.rows, CONDITION_VECTORS);
    if (!group_agree(e->group))
        return false;
    // A group's solves share their scratch, and so must keep to one stream.
    estimator->stream = elimination_holds_factors(e) ? STREAM_FEED : STREAM_MAIN;
    e->backend->stream = estimator->stream;
    list_exponents(estimator);
    upload_starts(estimator, matrix_dense(starts, e->field.type, e->rows, CONDITION_VECTORS));
    run_passes(estimator, e->rows > 0 ? FIRST_PASSES : 0);
    e->backend->stream = STREAM_MAIN;
    return true;
}

void estimator_finish(struct estimator *estimator, struct solve_report *report) {
    const struct real_system *system = estimator->system;
    struct backend *backend = system->e.backend;
    double norms[2];
    backend->stream = estimator->stream;
    for (;;) {
        backend->ops->finish(backend);
        bool goes_on = take_norms(estimator, norms) && estimator->passes < CONDITION_PASSES;
        comm_broadcast(system->e.group->comm, ROOT, &goes_on, sizeof goes_on);
        if (!goes_on)
            break;
        run_passes(estimator, 2);
    }
    backend->stream = STREAM_MAIN;
    report->scaled_rcond = reciprocal_condition(system->scaled_col_norm, norms[0]);
    report->rcond = reciprocal_condition(system->col_norm.value, norms[1]);
}

int64_t estimator_peak_row(const struct estimator *estimator) {
    const struct elimination *e = &estimator->system->e;
    int64_t peak = 0;
    double largest = 0;
    for (int pass = 2; pass < estimator->passes; pass += 2) {
        for (int v = STARTS; v < CONDITION_VECTORS; v++) {
            double bound = bound_of(estimator, pass, v);
            peak = bound > largest ? estimator->findings[pass - 1][v].peak : peak;
            largest = fmax(largest, bound);
        }
    }
    comm_broadcast(e->group->comm, ROOT, &peak, sizeof peak);
    return e->pivot_rows[peak];
}
