// Set-up, and the forward sweep.
#include "elim/elimination.h"

int64_t elimination_bytes(enum dtype type, int64_t rows, int64_t width, int ranks) {
    int64_t local_rows = min_size(rows, ceil_div(rows, ranks) + ROW_BLOCK);
    int64_t panel = min_size(GPU_WIDE_PANEL, min_size(rows, width));
    int64_t elements = size_mul(size_add(local_rows, 3 * panel), size_add(width, panel));
    return size_mul(elements, dtype_size(type));
}

static int64_t panel_width(const struct backend *backend, int64_t cols) {
    int64_t gpu_width = cols >= GPU_WIDE_PANEL_FROM ? GPU_WIDE_PANEL : GPU_PANEL;
    return clamp_size(cols, 1, backend->is_gpu ? gpu_width : CPU_PANEL);
}

static int64_t *index_array(struct backend *backend, int64_t count) {
    return backend_host_alloc(backend, count, sizeof(int64_t));
}

struct elimination elimination_start(const struct team *team, struct field field, int64_t rows, int64_t cols,
                                     int64_t width, int64_t sweep_width) {
    struct backend *backend = team->backend;
    int ranks = team->comm->size;
    int64_t local_rows = team_rows_before(team, team->comm->rank, rows);
    int64_t panel = panel_width(backend, cols);
    int64_t most_pivots = min_size(rows, cols);
    int64_t most_nominees = min_size(rows, ranks * panel);
    int64_t panel_rows = max_size(local_rows, most_nominees);
    int64_t pivot_row_elements = size_mul(min_size(panel, rows), max_size(width, sweep_width));
    int64_t size = dtype_size(field.type);

    struct elimination e = {.team = team,
                            .backend = backend,
                            .kernels = backend->ops->elim,
                            .field = field,
                            .rows = rows,
                            .cols = cols,
                            .panel_width = panel,
                            .pivot_product = 1};
    e.a = backend_matrix(backend, field.type, local_rows, width);
    e.factors = backend_matrix(backend, field.type, dtype_is_real(field.type) ? most_pivots : panel, panel);
    e.panel_buffer = backend_alloc(backend, size_mul(panel_rows, panel), size);
    e.nominee_buffer = backend_alloc(backend, most_nominees * panel, size);
    e.stack_buffer = backend_alloc(backend, pivot_row_elements, size);
    e.pivot_row_buffer = backend_alloc(backend, pivot_row_elements, size);
    e.row_at = index_array(backend, local_rows);
    e.position_of = index_array(backend, local_rows);
    e.pivot_rows = index_array(backend, most_pivots);
    e.pivot_cols = index_array(backend, most_pivots);
    e.pivot_positions = index_array(backend, most_pivots);
    e.indices = index_array(backend, max_size(panel_rows, 3 * panel));
    e.row_of_col = index_array(backend, panel);
    e.ballots = index_array(backend, (ranks + 1) * (panel + 1));
    e.rows_per_rank = index_array(backend, ranks);
    e.nominees = backend_host_alloc(backend, most_nominees, sizeof *e.nominees);
    e.panels = backend_host_alloc(backend, min_size(most_pivots, ceil_div(cols, panel)), sizeof *e.panels);
    for (int64_t i = 0; i < local_rows && !backend_failed(backend); i++) {
        e.row_at[i] = team_global_row(team, i);
        e.position_of[i] = i;
    }
    return e;
}

static int64_t *position_of(const struct elimination *e, int64_t row) {
    return &e->position_of[team_rows_before(e->team, e->team->comm->rank, row)];
}

static void place_row(struct elimination *e, int64_t row, int64_t position) {
    e->row_at[position] = row;
    *position_of(e, row) = position;
}

// Swaps this rank's new pivot rows, in pivot order, to the top of the rows that remain.
static void promote(struct elimination *e, struct panel *panel) {
    int64_t *winners = e->indices;
    int64_t *holes = winners + e->panel_width;
    int64_t *displaced = holes + e->panel_width;
    const int64_t *pivot_rows = e->pivot_rows + panel->first_pivot;
    bool in_place = true;
    panel->top = e->top;
    for (int64_t i = 0; i < panel->pivots; i++) {
        int owner = team_owner(e->team, pivot_rows[i]);
        e->pivot_positions[panel->first_pivot + i] = e->rows_per_rank[owner]++;
        if (owner != e->team->comm->rank)
            continue;
        int64_t position = *position_of(e, pivot_rows[i]);
        in_place &= position == e->top + panel->mine;
        winners[panel->mine++] = position;
        e->row_at[position] = -1;
    }
    e->top += panel->mine;

    int64_t moved = 0;
    for (int64_t i = 0, next = panel->top; i < panel->mine; i++) {
        if (winners[i] < e->top)
            continue;
        while (e->row_at[next] < 0)
            next++;
        place_row(e, e->row_at[next], winners[i]);
        holes[moved] = winners[i];
        displaced[moved++] = next++;
    }
    for (int64_t i = 0; i < panel->pivots; i++)
        if (team_owner(e->team, pivot_rows[i]) == e->team->comm->rank)
            place_row(e, pivot_rows[i], e->pivot_positions[panel->first_pivot + i]);
    if (in_place)
        return;

    // Left of the panel, the reals keep multipliers where GF(p) has only zeros.
    int64_t first_col = dtype_is_real(e->field.type) ? 0 : panel->col;
    struct matrix a = matrix_cols(e->a, first_col, e->a.cols - first_col);
    struct matrix held = matrix_dense(e->stack_buffer, a.type, panel->mine, a.cols);
    e->kernels->select(e->backend, held, a, (struct selection){.rows = panel->mine, .from_rows = winners});
    e->kernels->select(e->backend, a, a,
                       (struct selection){.rows = moved, .to_rows = holes, .from_rows = displaced});
    elimination_copy(e, matrix_rows(a, panel->top, panel->mine), held);
}

static void update(const struct elimination *e, const struct panel *panel) {
    struct matrix panel_below = rows_below(panel, matrix_cols(e->a, panel->col, panel->cols));
    int64_t first_col = panel->col;
    if (dtype_is_real(e->field.type)) {
        e->kernels->solve_triangle(e->backend, TRIANGLE_UPPER_FROM_RIGHT, elimination_factors(e, panel),
                                   panel_below);
        first_col += panel->cols;
    }
    elimination_clear_below(e, panel, matrix_cols(e->a, first_col, e->a.cols - first_col));
}

bool elimination_forward(struct elimination *e) {
    for (int64_t col = 0; col < e->cols && e->rank < e->rows; col += e->panel_width) {
        struct panel panel = {
            .col = col, .cols = min_size(e->panel_width, e->cols - col), .first_pivot = e->rank};
        if (!elimination_choose_pivots(e, &panel))
            return false;
        if (dtype_is_real(e->field.type) && panel.pivots < panel.cols)
            break;
        if (panel.pivots == 0)
            continue;
        promote(e, &panel);
        update(e, &panel);
        e->rank += panel.pivots;
        e->panels[e->panel_count++] = panel;
    }
    return team_agree(e->team);
}
