// Elimination in floating point, over real or complex numbers. It is stable as long as pivot blocks are
// solved with and never inverted, and as long as the entries do not grow.
#include "linalg/elimination.h"

// Ranks repeat some of each other's work on a panel, the more the wider it is.
static int64_t panel_width(bool on_gpu, int64_t cols, int ranks) {
    if (!on_gpu)
        return ranks == 1 && cols >= CPU_WIDE_PANEL_FROM ? CPU_WIDE_PANEL : CPU_PANEL;
    if (ranks == 1 && cols <= GPU_ONE_PANEL_ORDER)
        return cols;
    if (ranks == 1 && cols >= GPU_WIDEST_PANEL_FROM)
        return GPU_WIDEST_PANEL;
    return cols >= GPU_WIDE_PANEL_FROM ? GPU_WIDE_PANEL : GPU_PANEL;
}

static uint64_t factor_panel(struct backend *backend, struct field field, struct matrix panel,
                             int64_t *row_of_col) {
    (void)field;
    backend->ops->elim->factor_panel(backend, panel, row_of_col);
    return 0;
}

static void multiply(struct backend *backend, struct field field, enum product product, struct matrix c,
                     struct matrix a, struct matrix b) {
    (void)field;
    backend->ops->elim->multiply(backend, product, c, a, b);
}

static struct round play_locally(const struct elimination *e, struct matrix columns) {
    if (!elimination_holds_factors(e))
        return tournament_play(e, columns, tournament_list_candidates(e, NULL));
    struct matrix remaining = matrix_rows(columns, e->top, columns.rows - e->top);
    for (int64_t i = 0; i < remaining.rows; i++)
        e->indices[i] = e->top + i;
    return tournament_play_in_place(e, remaining);
}

static double largest_in(const struct elimination *e, struct matrix m) {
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
    double largest = max_or_nan(e->largest_in_short_rounds, largest_in(e, e->a));
    for (int64_t i = 0; i < e->panel_count && !elimination_holds_factors(e); i++)
        largest = max_or_nan(largest, largest_in(e, elimination_factors(e, &e->panels[i])));
    comm_max(e->group->comm, &largest, 1);
    return largest;
}

// Growth can round a pivot to zero, and the matrix must not then pass for singular.
static void inspect_round(struct elimination *e, const struct round *round) {
    if (round->pivot_count < min_size(round->factored.rows, round->factored.cols))
        e->largest_in_short_rounds = max_or_nan(e->largest_in_short_rounds, largest_in(e, round->factored));
}

static void find_multipliers(const struct elimination *e, const struct panel *panel, struct matrix below) {
    if (!elimination_holds_factors(e))
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER_FROM_RIGHT, elimination_factors(e, panel),
                                   below);
}

static struct matrix reduce_pivot_rows(const struct elimination *e, const struct panel *panel,
                                       struct matrix pivot_rows, struct matrix spare) {
    (void)spare;
    e->kernels->solve_triangle(e->backend, TRIANGLE_LOWER, elimination_factors(e, panel), pivot_rows);
    return pivot_rows;
}

// Ranks on unlike hardware would round differently, and U's condition would magnify that.
static void finish_pivot_rows(const struct elimination *e, const struct panel *panel,
                              struct matrix pivot_rows) {
    if (group_is_root(e->group))
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER, elimination_factors(e, panel), pivot_rows);
    group_broadcast(e->group, ROOT, pivot_rows);
}

struct field real_field(enum dtype type) {
    static const struct field_ops ops = {.keeps_factors = true,
                                         .panel_width = panel_width,
                                         .factor_panel = factor_panel,
                                         .multiply = multiply,
                                         .play_locally = play_locally,
                                         .reduce_pivot_rows = reduce_pivot_rows,
                                         .inspect_round = inspect_round,
                                         .find_multipliers = find_multipliers,
                                         .finish_pivot_rows = finish_pivot_rows};
    return (struct field){.type = type, .ops = &ops};
}
