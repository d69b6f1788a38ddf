// How large the entries of a real elimination became. Its rounding errors are in proportion.
#include "elim/elimination.h"

double elimination_largest_in(const struct elimination *e, struct matrix m) {
    struct allocation *mark = backend_mark(e->backend);
    double *norms = backend_host_scratch(e->backend, 2 * m.rows, sizeof *norms);
    double largest = 0;
    if (!backend_failed(e->backend)) {
        e->kernels->measure(e->backend, m, (struct norms){.largest = norms, .sums = norms + m.rows});
        e->backend->ops->finish(e->backend);
    }
    for (int64_t i = 0; i < m.rows && !backend_failed(e->backend); i++)
        largest = max_or_nan(largest, norms[i]);
    backend_release(e->backend, mark);
    return largest;
}

double elimination_growth(const struct elimination *e) {
    double largest = max_or_nan(e->largest_in_short_rounds, elimination_largest_in(e, e->a));
    for (int64_t i = 0; i < e->panel_count && !elimination_holds_factors(e); i++)
        largest = max_or_nan(largest, elimination_largest_in(e, elimination_factors(e, &e->panels[i])));
    comm_max(e->team->comm, &largest, 1);
    return largest;
}
