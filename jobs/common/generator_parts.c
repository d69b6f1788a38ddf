#include "jobs/common/generator_parts.h"

#include "jobs/common/shapes.h"

#include <inttypes.h>

bool recipe_default_pair(struct recipe *recipe, int both) {
    if (recipe->has[both]) {
        recipe_default(recipe, both + 1, recipe->values[both]);
        recipe_default(recipe, both + 2, recipe->values[both]);
    }
    return recipe->has[both + 1] && recipe->has[both + 2];
}

void fill_uniform_reals(const struct specimen *specimen, int64_t first, int64_t count, void *values) {
    enum dtype type = specimen->recipe->arrays[specimen->input].type;
    uint64_t seed = specimen_stream(specimen, specimen->input);
    for (int64_t i = 0; i < count; i++)
        store_real(values, type, i, draw_real(seed, first + i));
}

static void fill_uniform_integers(const struct specimen *specimen, int64_t first, int64_t count,
                                  void *values) {
    enum dtype type = specimen->recipe->arrays[specimen->input].type;
    uint64_t range = specimen->recipe->arrays[specimen->input].range;
    uint64_t seed = specimen_stream(specimen, specimen->input);
    for (int64_t i = 0; i < count; i++)
        store_integer(values, type, i,
                      range ? draw_below(seed, first + i, range) : draw_word(seed, first + i));
}

struct array_recipe uniform_integers(const struct recipe *recipe, int range_parameter,
                                     struct extents extents) {
    uint64_t range = recipe->has[range_parameter] ? recipe->values[range_parameter] : 0;
    return (struct array_recipe){fill_uniform_integers, range - 1 <= UINT32_MAX ? DTYPE_U32 : DTYPE_U64,
                                 extents, range};
}

bool recipe_add_sides(struct recipe *recipe, int a, int b, int64_t sides) {
    if (sides == 0)
        return true;
    int option = 0;
    while (recipe->record.schema->options[option].choices != rhs_choices)
        option++;
    int64_t *rhs = &recipe->record.job.options[option];
    if (*rhs == RHS_VECTOR && sides > 1)
        return report_error("--rhs vector needs --nrhs 1, not %" PRId64, sides);
    if (*rhs == RHS_AUTO)
        *rhs = sides == 1 ? RHS_VECTOR : RHS_MATRIX;
    recipe->record.option_given[option] = true;
    const struct array_recipe *matrix = &recipe->arrays[a];
    struct extents extents = {*rhs == RHS_VECTOR ? 1 : 2, {matrix->extents.shape[0], sides}};
    recipe->arrays[b] = (struct array_recipe){matrix->fill, matrix->type, extents, matrix->range};
    return true;
}
