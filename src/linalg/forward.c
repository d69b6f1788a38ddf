// The forward pass. Three streams keep a GPU's tensor cores busy while pivots are found and rows travel:
//
//   panel   chooses a panel's pivots, then updates the next panel's columns, and so runs a panel ahead
//   feed    swaps, shares and solves the pivot rows of the other columns, a near slice and then a far one
//   main    multiplies: one slice's product runs while the other is fed
#include "linalg/elimination.h"

enum event { ALL_DONE, PANEL_SETTLED, SLICE_FED, NEAR_UPDATED, FAR_UPDATED };

struct columns {
    int64_t first, end;
};

static void record_event(const struct elimination *e, enum event event) {
    e->backend->ops->record_event(e->backend, (int)event);
}

static void wait_for_event(const struct elimination *e, enum event event) {
    e->backend->ops->wait_for_event(e->backend, (int)event);
}

// Holds the current stream until the columns before `end` have had the last panel's update.
static void await_updates(const struct elimination *e, int64_t end) {
    wait_for_event(e, NEAR_UPDATED);
    if (end > e->far_col)
        wait_for_event(e, FAR_UPDATED);
}

static struct matrix slice_of(const struct elimination *e, struct columns columns) {
    return matrix_cols(e->a, columns.first, columns.end - columns.first);
}

static struct matrix feed(const struct elimination *e, const struct panel *panel, struct columns columns) {
    if (columns.first == columns.end)
        return slice_of(e, columns);
    elimination_swap(e, panel, slice_of(e, columns), columns.first);
    return elimination_reduce_pivot_rows(e, panel, slice_of(e, columns), columns.first);
}

// Leaves the multipliers of the rows below in the panel's first columns.
static void settle(const struct elimination *e, const struct panel *panel) {
    struct columns own = {panel->col, panel->col + panel->cols};
    struct matrix below = rows_below(panel, slice_of(e, own));
    if (panel->pivots < panel->cols) {
        feed(e, panel, own);
        backend_copy(e->backend, matrix_cols(below, 0, panel->pivots),
                     elimination_pivot_columns(e, panel, rows_below(panel, e->a)));
        return;
    }
    elimination_swap(e, panel, slice_of(e, own), own.first);
    if (e->field.ops->find_multipliers)
        e->field.ops->find_multipliers(e, panel, below);
}

// Called on the feed stream.
static void multiply_on_main(const struct elimination *e, const struct panel *panel, struct columns columns,
                             struct matrix pivot_rows, enum event updated) {
    record_event(e, SLICE_FED);
    e->backend->stream = STREAM_MAIN;
    wait_for_event(e, SLICE_FED);
    elimination_subtract_below(e, e->update, panel, slice_of(e, columns), pivot_rows);
    record_event(e, updated);
    e->backend->stream = STREAM_FEED;
}

// The slices' border moves only when the near one gets thin, since a move makes it wait for the far one.
static int64_t choose_far_col(const struct elimination *e, int64_t near_col) {
    int64_t rest = e->a.cols - near_col;
    if (rest < SLICED_PANELS * e->panel_width)
        return e->a.cols;
    if (e->far_col - near_col >= rest / 4)
        return e->far_col;
    return near_col + rest / 2 / e->panel_width * e->panel_width;
}

static void update(struct elimination *e, const struct panel *panel) {
    int64_t end = panel->col + panel->cols;
    struct columns next = {end, min_size(end + e->panel_width, e->cols)};
    struct columns near = {next.end, choose_far_col(e, next.end)};
    struct columns far = {near.end, e->a.cols};
    record_event(e, PANEL_SETTLED);
    await_updates(e, next.end);
    elimination_subtract_below(e, e->update, panel, slice_of(e, next), feed(e, panel, next));

    e->backend->stream = STREAM_FEED;
    wait_for_event(e, PANEL_SETTLED);
    await_updates(e, near.end);
    multiply_on_main(e, panel, near, feed(e, panel, near), NEAR_UPDATED);
    wait_for_event(e, FAR_UPDATED);
    multiply_on_main(e, panel, far, feed(e, panel, far), FAR_UPDATED);
    if (e->field.ops->keeps_factors) // and so the earlier multipliers
        elimination_swap(e, panel, matrix_cols(e->a, 0, panel->col), 0);
    e->far_col = far.first;
    e->backend->stream = STREAM_PANEL;
}

static void join_streams(const struct elimination *e) {
    for (enum stream stream = STREAM_FEED; stream < STREAMS; stream++) {
        e->backend->stream = stream;
        record_event(e, ALL_DONE);
        e->backend->stream = STREAM_MAIN;
        wait_for_event(e, ALL_DONE);
    }
}

static void tell_progress(const struct elimination *e, int64_t col) {
    const struct block_io *io = e->group->io;
    double left = 1 - (double)col / (double)e->cols;
    if (group_is_root(e->group) && io->advance)
        io->advance(io->context, 1 - left * left * left);
}

bool elimination_forward(struct elimination *e) {
    record_event(e, ALL_DONE);
    e->backend->stream = STREAM_PANEL;
    wait_for_event(e, ALL_DONE);
    for (int64_t col = 0; col < e->cols && e->rank < e->rows; col += e->panel_width) {
        struct panel panel = {
            .col = col, .cols = min_size(e->panel_width, e->cols - col), .first_pivot = e->rank};
        backend_heed_stop(e->backend);
        tell_progress(e, col);
        if (!elimination_choose_pivots(e, &panel) ||
            (e->field.ops->keeps_factors && panel.pivots < panel.cols))
            break;
        if (panel.pivots == 0) {
            await_updates(e, e->a.cols);
            continue;
        }
        elimination_promote(e, &panel);
        settle(e, &panel);
        update(e, &panel);
        e->rank += panel.pivots;
        e->panels[e->panel_count++] = panel;
    }
    join_streams(e);
    return group_agree(e->group);
}
