// Verifying `knapsack`: the item set by adding it up, the optimum by a search for a better set, and profiles
// and tables by the textbook recurrence.
#include "jobs/knapsack/tools/verify.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <math.h>

static const double MOST_SEARCH_STEPS = 0x1p28; // to ask for; bounds end most searches far sooner

struct answer {
    int64_t value, weight;
};

static void check_set(struct verify_context *ctx, const struct item_list *items, struct answer answer) {
    const uint8_t *taken = verify_view_all(ctx, TAKEN).data;
    int128 value = 0;
    int128 weight = 0;
    for (int64_t i = 0; i < items->count && verify_is_sound(ctx); i++) {
        if (taken[i] > (items->values[i] > 0))
            verify_refute(ctx, TAKEN, "entry %" PRId64 " is %d, for an item worth %" PRId64, i, taken[i],
                          items->values[i]);
        value += taken[i] ? items->values[i] : 0;
        weight += taken[i] ? items->weights[i] : 0;
    }
    if (value != answer.value)
        verify_refute(ctx, VALUE, "is %" PRId64 ", but the items taken are worth %.0Lf", answer.value,
                      (long double)value);
    if (weight != answer.weight)
        verify_refute(ctx, WEIGHT, "is %" PRId64 ", but the items taken weigh %.0Lf", answer.weight,
                      (long double)weight);
    verify_note(ctx, SET_ADDS_UP);
}

// `found` starts at the first of the cells.
static void compare_row(struct verify_context *ctx, int array, const uint64_t *found, const uint64_t *row,
                        struct range cells, int64_t items) {
    for (int64_t i = 0; i < cells.count && verify_is_sound(ctx); i++)
        if (found[i] != row[cells.first + i])
            verify_refute(ctx, array,
                          "is %" PRId64 " for capacity %" PRId64 " and %s, but the optimum there is %" PRIu64,
                          (int64_t)found[i], cells.first + i, strbuf_count(items, "item").text,
                          row[cells.first + i]);
}

// Returns the last row, which it compares with nothing; or NULL.
static const uint64_t *follow_recurrence(struct verify_context *ctx, const struct item_list *items,
                                         int64_t cells) {
    bool has_table = array_of(ctx->job, TABLE)->present;
    uint64_t *row = has_table ? verify_alloc(ctx, cells, 8) : verify_try_alloc(ctx, cells, 8);
    if (row && !has_table && sparse_profile(ctx, items, row, cells))
        return row;
    int64_t most_rows = max_size(1, VERIFY_TILE_ELEMENTS / cells);
    struct matrix table = {0};
    for (int64_t i = 0; row && verify_goes_on(ctx); i++) {
        if (has_table && i % most_rows == 0)
            table = verify_view(ctx, TABLE,
                                (struct tile){i, 0, min_size(most_rows, items->count + 1 - i), cells});
        if (table.data)
            compare_row(ctx, TABLE, matrix_row(table, i % most_rows), row, (struct range){0, cells}, i);
        if (i == items->count)
            return verify_is_sound(ctx) ? row : NULL;
        plain_row_add(row, cells, items->weights[i], items->values[i]);
    }
    return NULL;
}

static bool profile_has(struct verify_context *ctx, int64_t capacity, int64_t value) {
    const int64_t *cell = verify_view(ctx, PROFILE, (struct tile){capacity, 0, 1, 1}).data;
    return cell && *cell == value;
}

// Returns the true profile, if it has been worked out.
static const uint64_t *check_rows(struct verify_context *ctx, const struct item_list *items,
                                  struct answer answer) {
    int64_t cells = ctx->job->derived[LARGEST_CAPACITY] + 1;
    bool has_table = array_of(ctx->job, TABLE)->present;
    const uint64_t *row = has_table || ctx->allowance > 0 ? follow_recurrence(ctx, items, cells) : NULL;
    verify_note(ctx, row ? ROWS_RECOMPUTED : PROFILE_BOUNDED);
    if (!array_of(ctx->job, PROFILE)->present)
        return row;
    int64_t before = 0;
    for (struct pass pass = verify_pass(ctx, PROFILE); pass_next(&pass);) {
        const int64_t *profile = pass.values.data;
        if (row)
            compare_row(ctx, PROFILE, pass.values.data, row, (struct range){pass.tile.row, pass.tile.rows},
                        items->count);
        for (int64_t i = 0; i < pass.tile.rows && verify_is_sound(ctx); before = profile[i++])
            if (profile[i] < before)
                verify_refute(ctx, PROFILE, "falls at capacity %" PRId64, pass.tile.row + i);
    }
    if (!profile_has(ctx, items->capacity, answer.value) || !profile_has(ctx, answer.weight, answer.value))
        verify_refute(ctx, VALUE, "is %" PRId64 ", but profile differs at the capacity or the weight",
                      answer.value);
    return row;
}

static struct optimum read_off(const uint64_t *row, int64_t capacity) {
    struct optimum best = {OPTIMUM_FOUND, row[capacity], capacity};
    while (best.weight > 0 && row[best.weight - 1] == row[capacity])
        best.weight--;
    return best;
}

// Without `taken`, the weight may be that of any optimal set.
static void check_heavier(struct verify_context *ctx, struct item_list items, struct answer answer,
                          double steps) {
    items.capacity = answer.weight;
    items.must_fill = true;
    struct optimum best = optimum_from(ctx, &items, answer.value, steps);
    if (best.outcome == OPTIMUM_BELOW_TARGET)
        verify_refute(ctx, WEIGHT, "is %" PRId64 ", but no optimal set weighs that", answer.weight);
    verify_note(ctx, best.outcome == OPTIMUM_FOUND ? WEIGHT_REACHED : WEIGHT_BOUNDED);
}

// A set shows that its value can be reached, which leaves less to search.
static void check_optimum(struct verify_context *ctx, const struct item_list *items, struct answer answer,
                          const uint64_t *row) {
    bool has_set = array_of(ctx->job, TAKEN)->present;
    double steps = FREE_STEPS_PER_ITEM * (double)items->count + ctx->allowance;
    struct optimum best = row ? read_off(row, items->capacity)
                              : optimum_from(ctx, items, (int128)answer.value + has_set, steps);
    if (best.value > answer.value)
        verify_refute(ctx, VALUE, "is %" PRId64 ", but a set worth %.0Lf fits", answer.value,
                      (long double)best.value);
    if (best.outcome != OPTIMUM_UNKNOWN && !has_set && best.value < answer.value)
        verify_refute(ctx, VALUE, "is %" PRId64 ", but no set that fits is worth so much", answer.value);
    verify_note(ctx, best.outcome == OPTIMUM_UNKNOWN ? OPTIMALITY_UNPROVED : OPTIMAL);
    if (has_set)
        return;
    bool is_found = best.outcome == OPTIMUM_FOUND;
    bool must_be_lightest = array_of(ctx->job, PROFILE)->present;
    if (is_found && (must_be_lightest ? answer.weight != best.weight : answer.weight < best.weight))
        verify_refute(ctx, WEIGHT, "is %" PRId64 ", but the lightest optimal set weighs %" PRId64,
                      answer.weight, best.weight);
    if (is_found && answer.weight > best.weight && verify_is_sound(ctx))
        check_heavier(ctx, *items, answer, steps);
    else
        verify_note(ctx, is_found ? LIGHTEST : WEIGHT_BOUNDED);
}

static bool has_rows(const struct job *job) {
    return job->outputs[KNAPSACK_PROFILE].present || job->outputs[KNAPSACK_TABLE].present;
}

static void verify(struct verify_context *ctx) {
    struct item_list items = {.count = ctx->job->inputs[KNAPSACK_WEIGHTS].rows,
                              .capacity = (int64_t)verify_integer(ctx, KNAPSACK_CAPACITY),
                              .weights = verify_view_all(ctx, KNAPSACK_WEIGHTS).data,
                              .values = verify_view_all(ctx, KNAPSACK_VALUES).data};
    struct answer answer = {knapsack_is_real(ctx->job) ? 0 : (int64_t)verify_integer(ctx, VALUE),
                            (int64_t)verify_integer(ctx, WEIGHT)};
    for (int64_t i = 0; i < items.count && verify_is_sound(ctx); i++)
        if (items.weights[i] < 0)
            verify_refute(ctx, NO_ARRAY, "there is an answer, but weight %" PRId64 " is negative", i);
    if (answer.weight < 0 || answer.weight > items.capacity)
        verify_refute(ctx, WEIGHT, "is %" PRId64 "; it must be from 0 to the capacity, %" PRId64,
                      answer.weight, items.capacity);
    if (ctx->status == STATUS_FEASIBLE && !array_of(ctx->job, UPPER_BOUND)->present)
        verify_refute(ctx, NO_ARRAY, "the status is feasible, which needs time_limit or gap");
    if (!knapsack_is_plain(ctx->job)) {
        knapsack_verify_general(ctx);
        return;
    }
    if (array_of(ctx->job, TAKEN)->present)
        check_set(ctx, &items, answer);
    const uint64_t *row = has_rows(ctx->job) && verify_is_sound(ctx) ? check_rows(ctx, &items, answer) : NULL;
    bool is_settled = array_of(ctx->job, TAKEN)->present && ctx->known_outputs >> KNAPSACK_VALUE & 1;
    if (verify_is_sound(ctx) && !is_settled)
        check_optimum(ctx, &items, answer, row);
}

static double recomputing_steps(const struct job *job) {
    double items = (double)knapsack_typical_pieces(job);
    double cells = (double)job->derived[LARGEST_CAPACITY] + 1;
    return has_rows(job) ? items * cells : fmin(4 * fmin(items * cells, exp2(items)), MOST_SEARCH_STEPS);
}

const struct verifier knapsack_verifier = {
    .findings =
        {[SET_ADDS_UP] = {PROVED, "the items taken fit, and add up to value and weight"},
         [OPTIMAL] = {PROVED, "value is the optimum, by a bound or a plain dynamic program"},
         [LIGHTEST] = {PROVED, "weight is that of the lightest optimal set"},
         [WEIGHT_REACHED] = {PROVED, "weight is that of an optimal set"},
         [ROWS_RECOMPUTED] = {PROVED, "every cell of profile and table follows the plain recurrence"},
         [OPTIMALITY_UNPROVED] =
             {UNCHECKED, "that value is the optimum, which was not recomputed; greed does no better"},
         [WEIGHT_BOUNDED] = {UNCHECKED, "weight, which fits; ask for the output taken to have it proved"},
         [PROFILE_BOUNDED] = {UNCHECKED, "profile, which rises and meets value but was not recomputed"},
         [BOUND_HOLDS] = {PROVED, "no set is worth more than upper_bound"},
         [BOUND_UNPROVED] = {UNCHECKED,
                             "that no set is worth more than upper_bound, which was not recomputed"},
         [SET_UNSEEN] = {UNCHECKED,
                         "that a set has this value and weight; ask for the output taken to have it proved"}},
    .flagged_answers = 1U << STATUS_FEASIBLE,
    .verify = verify,
    .recomputing_steps = recomputing_steps,
};
