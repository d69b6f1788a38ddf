// How `gen` and `import` make the inputs of `knapsack`.
//
// The classes of D. Pisinger, "Where are the hard knapsack problems?", Computers & Operations Research 32
// (2005).
#include "jobs/common/tools/generator_parts.h"
#include "jobs/knapsack/fields.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <math.h>

enum { ITEMS, CLASS, RANGE, STOCK, TYPE, SHARE, CAPACITY };
enum { STREAM_SPANNERS = FIRST_SPARE_STREAM, STREAM_COUNTS, STREAM_FRACTIONS };
enum { SPANNERS = 2, LARGEST_MULTIPLE = 10 };

// The spanner classes are in the order of the first three, from which they take their items.
enum item_class {
    UNCORRELATED,
    WEAKLY,
    STRONGLY,
    INVERSE_STRONGLY,
    ALMOST_STRONGLY,
    SUBSET_SUM,
    SIMILAR_WEIGHTS,
    SPANNER_UNCORRELATED,
    SPANNER_WEAKLY,
    SPANNER_STRONGLY,
    MULTIPLE_STRONGLY,
    PROFIT_CEILING,
    CIRCLE
};

static const char *const class_choices[] = {"uncorrelated",
                                            "weakly",
                                            "strongly",
                                            "inverse-strongly",
                                            "almost-strongly",
                                            "subset-sum",
                                            "similar-weights",
                                            "spanner-uncorrelated",
                                            "spanner-weakly",
                                            "spanner-strongly",
                                            "multiple-strongly",
                                            "profit-ceiling",
                                            "circle",
                                            NULL};

static const char *const type_choices[] = {"int64", "float64", NULL};

struct drawn_item {
    int64_t weight, value;
};

static int64_t draw_between(uint64_t seed, int64_t index, int64_t low, int64_t high) {
    return low + draw_index(seed, index, high - low + 1);
}

// ⌊⅔·√(4R² − (w − 2R)²)⌋, exactly.
static int64_t circle_value(int64_t weight, int64_t range) {
    int128 square = (int128)4 * weight * (4 * range - weight);
    int64_t root = (int64_t)sqrt((double)square);
    while ((int128)root * root > square)
        root--;
    while ((int128)(root + 1) * (root + 1) <= square)
        root++;
    return root / 3;
}

// Of any class but the spanners'.
static inline struct drawn_item plain_item(enum item_class class, int64_t range, uint64_t seed,
                                           int64_t index) {
    int64_t tenth = range / 10;
    int64_t drawn = draw_between(seed, 2 * index, 1, range);
    int64_t second = 2 * index + 1;
    switch (class) {
    case UNCORRELATED:
        return (struct drawn_item){drawn, draw_between(seed, second, 1, range)};
    case WEAKLY:
        return (struct drawn_item){drawn,
                                   draw_between(seed, second, max_size(drawn - tenth, 1), drawn + tenth)};
    case STRONGLY:
        return (struct drawn_item){drawn, drawn + tenth};
    case INVERSE_STRONGLY:
        return (struct drawn_item){drawn + tenth, drawn};
    case ALMOST_STRONGLY:
        return (struct drawn_item){drawn,
                                   drawn + tenth + draw_between(seed, second, -range / 500, range / 500)};
    case SIMILAR_WEIGHTS:
        return (struct drawn_item){100 * range + draw_between(seed, second, 0, tenth), drawn};
    case MULTIPLE_STRONGLY:
        return (struct drawn_item){drawn, drawn + (drawn % 6 == 0 ? 3 : 2) * range / 10};
    case PROFIT_CEILING:
        return (struct drawn_item){drawn, round_up(drawn, 3)};
    case CIRCLE:
        return (struct drawn_item){drawn, circle_value(drawn, range)};
    default:
        return (struct drawn_item){drawn, drawn};
    }
}

static inline struct drawn_item item_at(const struct gen_instance *instance, int64_t index) {
    enum item_class class = (enum item_class)instance->spec->values[CLASS];
    int64_t range = spec_size(instance->spec, RANGE);
    uint64_t seed = instance_seed(instance, KNAPSACK_WEIGHTS);
    if (class < SPANNER_UNCORRELATED || class > SPANNER_STRONGLY)
        return plain_item(class, range, seed, index);
    struct drawn_item spanner =
        plain_item(class - SPANNER_UNCORRELATED, range, instance_seed(instance, STREAM_SPANNERS),
                   draw_index(seed, 2 * index, SPANNERS));
    int64_t multiple = draw_between(seed, 2 * index + 1, 1, LARGEST_MULTIPLE);
    return (struct drawn_item){multiple * ceil_div(2 * spanner.weight, LARGEST_MULTIPLE),
                               multiple * ceil_div(2 * spanner.value, LARGEST_MULTIPLE)};
}

static void fill_items(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    for (int64_t i = 0; i < count; i++) {
        struct drawn_item item = item_at(instance, first + i);
        ((int64_t *)values)[i] = instance->input == KNAPSACK_WEIGHTS ? item.weight : item.value;
    }
}

static void fill_real_values(const struct gen_instance *instance, int64_t first, int64_t count,
                             void *values) {
    for (int64_t i = 0; i < count; i++)
        ((double *)values)[i] = (double)item_at(instance, first + i).value +
                                draw_real(instance_seed(instance, STREAM_FRACTIONS), first + i) / 2;
}

static int64_t count_at(const struct gen_instance *instance, int64_t index) {
    const struct gen_spec *spec = instance->spec;
    return spec->has[STOCK]
               ? draw_between(instance_seed(instance, STREAM_COUNTS), index, 1, spec_size(spec, STOCK))
               : 1;
}

static void fill_counts(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)values)[i] = count_at(instance, first + i);
}

static void fill_capacity(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    (void)first;
    (void)count;
    int128 total = 0;
    for (int64_t i = 0; i < spec_size(instance->spec, ITEMS); i++)
        total += (int128)item_at(instance, i).weight * count_at(instance, i);
    *(int64_t *)values = (int64_t)(total * spec_size(instance->spec, SHARE) / FRACTION_ONE);
}

static bool plan(struct gen_spec *spec) {
    if (spec->has[SHARE] && spec->has[CAPACITY])
        return report_error("--share and --capacity both set the capacity; give one of them");
    int64_t items = spec_size(spec, ITEMS);
    int64_t range = spec_size(spec, RANGE);
    int64_t largest = (spec->values[CLASS] == SIMILAR_WEIGHTS ? 101 : 3) * range + LARGEST_MULTIPLE;
    if (size_mul(size_mul(items, spec->has[STOCK] ? spec_size(spec, STOCK) : 1), largest) == SIZE_OVERFLOW)
        return report_error("with --n %" PRId64 " and --range %" PRId64
                            ", totals could reach 2^63; they must fit int64",
                            items, range);
    spec->arrays[KNAPSACK_WEIGHTS] = spec->arrays[KNAPSACK_VALUES] =
        (struct array_spec){fill_items, DTYPE_I64, {1, {items}}};
    if (spec->has[TYPE] && spec->values[TYPE] > 0)
        spec->arrays[KNAPSACK_VALUES] = (struct array_spec){fill_real_values, DTYPE_F64, {1, {items}}};
    if (spec->has[STOCK])
        spec->arrays[KNAPSACK_COUNTS] = (struct array_spec){fill_counts, DTYPE_I64, {1, {items}}};
    if (!spec->has[CAPACITY]) {
        spec_default(spec, SHARE, FRACTION_ONE / 2);
        spec->arrays[KNAPSACK_CAPACITY] =
            (struct array_spec){fill_capacity, DTYPE_I64, .extra_draws = items, .is_unshared = true};
    }
    return true;
}

const struct generator knapsack_generator = {
    "Pisinger's classes, with the same items for every capacity",
    {[ITEMS] = LENGTH_PARAMETER("n", "items", .is_required = true),
     [CLASS] = {"class", "", PARAMETER_CHOICE, .choices = class_choices, .fallback = "uncorrelated"},
     [RANGE] = {"range", "weights are drawn from 1 to this", .least = 1, .most = (uint64_t)1 << 56,
                .fallback = "1000"},
     [STOCK] = {"stock", "adds counts, drawn from 1 to this", .effect = KEEPS_DRAWS, .least = 1,
                .most = INT64_MAX},
     [TYPE] = {"dtype", "of the values: int64, or float64, which moves each by up to a half",
               PARAMETER_CHOICE, KEEPS_DRAWS, .choices = type_choices},
     [SHARE] = {"share", "the capacity, as a share of the total weight (default 0.5)", PARAMETER_FRACTION,
                KEEPS_ARRAYS, 0, FRACTION_ONE},
     [CAPACITY] = LENGTH_PARAMETER("capacity", "in place of --share", .effect = KEEPS_ARRAYS)},
    .plan = plan};

const struct importer knapsack_importer = {
    .summary = "published instances, or columns of values and weights; --b has counts",
    .second_input = "counts",
    .need = NEED_INTEGER,
    .default_for = CONTENT_ITEMS,
    .values_input = "values",
    .weights_input = "weights"};
