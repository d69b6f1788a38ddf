// Hager's estimate of the 1-norm of an inverse, for the scaled matrix and the given one together. Each has
// two starting vectors, so that one pass over the factors serves four searches.
#include "elim/real_system.h"

enum { STARTS = 2 };

struct estimator {
    const struct real_system *system;
    int64_t order;
    double *vectors; // order × CONDITION_VECTORS, on the host. The last STARTS are for the given matrix.
    void *narrowed;  // the same in the working type
    struct matrix whole, local;
};

// whole = S⁻ᵀ·whole, with the result's rows in pivot order. A rank holds whole rows of the factors, so
// here each adds its share of a panel's sums where the plain solve would broadcast.
static void solve_transposed(const struct estimator *estimator) {
    const struct elimination *e = &estimator->system->e;
    if (elimination_holds_factors(e)) {
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER_TRANSPOSED, e->a, estimator->whole);
        e->kernels->solve_triangle(e->backend, TRIANGLE_LOWER_TRANSPOSED, e->a, estimator->whole);
        return;
    }
    for (int64_t step = 0; step < 2 * e->panel_count; step++) {
        bool upper = step < e->panel_count;
        const struct panel *panel = &e->panels[upper ? step : 2 * e->panel_count - 1 - step];
        struct matrix columns = matrix_cols(e->a, panel->col, panel->cols);
        struct matrix place = matrix_rows(estimator->whole, panel->col, panel->cols);
        if (!team_is_root(e->team))
            e->kernels->indicator(e->backend, place, NULL);
        e->kernels->multiply(e->backend, e->field, PRODUCT_SUBTRACT_TRANSPOSED, place,
                             upper ? rows_above(panel, columns) : rows_below(panel, columns),
                             upper ? rows_above(panel, estimator->local)
                                   : rows_below(panel, estimator->local));
        team_sum(e->team, place);
        e->kernels->solve_triangle(e->backend, upper ? TRIANGLE_UPPER_TRANSPOSED : TRIANGLE_LOWER_TRANSPOSED,
                                   elimination_factors(e, panel), place);
        elimination_keep(e, panel, estimator->local, place);
    }
}

// The scales that turn S⁻¹ into the inverse of A, once A's largest entry is normalized.
static int given_exponent(const struct real_system *system, bool of_rows, int64_t index) {
    return of_rows ? system->row_exponents[index] - system->col_norm.exponent : system->col_exponents[index];
}

// Multiplies every vector by its matrix's inverse, or by that transposed.
static void apply_inverse(const struct estimator *estimator, bool transposed) {
    const struct real_system *system = estimator->system;
    const struct elimination *e = &system->e;
    int64_t n = estimator->order;
    double *vectors = estimator->vectors;
    struct matrix host = matrix_dense(estimator->narrowed, e->field.type, n, CONDITION_VECTORS);
    int shifts[CONDITION_VECTORS]; // keep the vectors within float32's range

    for (int v = 0; v < CONDITION_VECTORS; v++) {
        double largest = 0;
        for (int64_t i = 0; i < n; i++) {
            double *entry = &vectors[i * CONDITION_VECTORS + v];
            if (v >= STARTS)
                *entry = times_power_of_two(*entry, given_exponent(system, !transposed, i));
            largest = fabs(*entry) > largest ? fabs(*entry) : largest;
        }
        shifts[v] = normalizing_exponent(largest);
        for (int64_t i = v; i < n * CONDITION_VECTORS; i += CONDITION_VECTORS)
            store_real(host.data, host.type, i, times_power_of_two(vectors[i], shifts[v]));
    }
    backend_transfer(e->backend, estimator->whole, host);
    if (transposed) {
        solve_transposed(estimator);
    } else {
        e->kernels->select(e->backend, estimator->local, estimator->whole,
                           (struct selection){.rows = e->a.rows, .from_rows = e->row_at});
        real_system_solve(system, estimator->local, estimator->whole);
    }
    backend_transfer(e->backend, host, estimator->whole);
    comm_broadcast(e->team->comm, ROOT, host.data, matrix_bytes(host)); // all ranks must decide alike

    for (int64_t i = 0; i < n; i++) {
        int64_t row = transposed ? e->pivot_rows[i] : i;
        for (int v = 0; v < CONDITION_VECTORS; v++) {
            int exponent = (v >= STARTS ? given_exponent(system, transposed, row) : 0) - shifts[v];
            vectors[row * CONDITION_VECTORS + v] =
                times_power_of_two(load_real(host.data, host.type, i * CONDITION_VECTORS + v), exponent);
        }
    }
}

static void fill_starts(const struct estimator *estimator) {
    for (int64_t i = 0; i < estimator->order; i++)
        for (int v = 0; v < CONDITION_VECTORS; v++)
            estimator->vectors[i * CONDITION_VECTORS + v] = condition_start(v, i, estimator->order);
}

// Replaces each vector by its signs. Returns whether a norm grew enough to go on.
static bool take_norms(const struct estimator *estimator, double inverse_norms[2]) {
    bool grew = false;
    for (int v = 0; v < CONDITION_VECTORS; v++) {
        double norm = 0;
        for (int64_t i = v; i < estimator->order * CONDITION_VECTORS; i += CONDITION_VECTORS) {
            norm += fabs(estimator->vectors[i]);
            estimator->vectors[i] = copysign(1, estimator->vectors[i]);
        }
        grew |= norm > CONDITION_GROWTH * inverse_norms[v / STARTS];
        inverse_norms[v / STARTS] = max_or_nan(inverse_norms[v / STARTS], norm);
    }
    return grew;
}

// Replaces each vector by the unit vector at its largest entry, which is a lower bound of the norm too.
static void take_peaks(const struct estimator *estimator, double inverse_norms[2]) {
    double *vectors = estimator->vectors;
    int64_t end = estimator->order * CONDITION_VECTORS;
    for (int v = 0; v < CONDITION_VECTORS; v++) {
        int64_t peak = v;
        for (int64_t i = v; i < end; i += CONDITION_VECTORS)
            if (fabs(vectors[i]) > fabs(vectors[peak]))
                peak = i;
        inverse_norms[v / STARTS] = max_or_nan(inverse_norms[v / STARTS], fabs(vectors[peak]));
        for (int64_t i = v; i < end; i += CONDITION_VECTORS)
            vectors[i] = i == peak;
    }
}

void real_system_estimate_condition(const struct real_system *system, struct solve_report *report) {
    const struct elimination *e = &system->e;
    struct allocation *mark = backend_mark(e->backend);
    struct estimator estimator = {.system = system, .order = e->rows};
    estimator.vectors = backend_host_alloc(e->backend, e->rows, CONDITION_VECTORS * sizeof(double));
    estimator.narrowed = backend_host_alloc(e->backend, e->rows, CONDITION_VECTORS * sizeof(double));
    estimator.whole = backend_matrix(e->backend, e->field.type, e->rows, CONDITION_VECTORS);
    estimator.local = backend_matrix(e->backend, e->field.type, e->a.rows, CONDITION_VECTORS);
    report->rcond = report->scaled_rcond = 1;
    if (team_agree(e->team) && e->rows > 0) {
        double inverse_norms[2] = {0, 0};
        fill_starts(&estimator);
        for (int round = 1;; round++) {
            apply_inverse(&estimator, false);
            if (!take_norms(&estimator, inverse_norms) || round == CONDITION_ROUNDS)
                break;
            apply_inverse(&estimator, true);
            take_peaks(&estimator, inverse_norms);
        }
        report->scaled_rcond = reciprocal_condition(system->scaled_col_norm, inverse_norms[0]);
        report->rcond = reciprocal_condition(system->col_norm.value, inverse_norms[1]);
    }
    backend_release(e->backend, mark);
}
