#include "jobs/common/tools/generator_parts.h"

#include "core/big.h"
#include "jobs/common/shapes.h"
#include "jobs/common/tools/tools.h"

#include <inttypes.h>
#include <string.h>

bool gen_plan(struct gen_spec *spec, const struct gen_setting *settings) {
    const struct generator *generator = job_tools(&spec->record.job)->generator;
    for (; settings->parameter; settings++) {
        int index = 0;
        while (strcmp(generator->parameters[index].name, settings->parameter) != 0)
            index++;
        spec_default(spec, index, settings->value);
    }
    return generator->plan(spec);
}

struct source gen_source(const struct array_spec *array, int64_t count) {
    struct source source = {.present = array->fill != NULL, .type = array->type};
    if (count > 0)
        source.shape[source.axes++] = count;
    for (int axis = 0; axis < array->extents.axes; axis++)
        source.shape[source.axes++] = array->extents.shape[axis];
    return source;
}

void gen_fill(struct gen_instance *instance, const struct array_spec *array, uint64_t key, int64_t each,
              struct range elements, void *values) {
    int64_t size = dtype_size(array->type);
    for (int64_t done = 0, count; done < elements.count; done += count) {
        int64_t problem = (elements.first + done) / each;
        int64_t first = (elements.first + done) % each;
        count = min_size(each - first, elements.count - done);
        if (problem != instance->problem) {
            instance->problem = problem;
            instance->seed = draw_word(key, problem);
            if (array->prepare)
                array->prepare(instance);
        }
        array->fill(instance, first, count, (char *)values + done * size);
    }
}

bool spec_default_pair(struct gen_spec *spec, int both) {
    if (spec->has[both]) {
        spec_default(spec, both + 1, spec->values[both]);
        spec_default(spec, both + 2, spec->values[both]);
    }
    return spec->has[both + 1] && spec->has[both + 2];
}

void fill_uniform_reals(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    enum dtype type = instance->spec->arrays[instance->input].type;
    uint64_t seed = instance_seed(instance, instance->input);
    int parts = dtype_parts(type);
    for (int64_t i = 0; i < count * parts; i++)
        store_real(values, dtype_of_part(type), i, draw_real(seed, first * parts + i));
}

static void fill_uniform_integers(const struct gen_instance *instance, int64_t first, int64_t count,
                                  void *values) {
    enum dtype type = instance->spec->arrays[instance->input].type;
    uint64_t range = instance->spec->arrays[instance->input].range;
    uint64_t seed = instance_seed(instance, instance->input);
    for (int64_t i = 0; i < count; i++)
        store_integer(values, type, i,
                      range ? draw_below(seed, first + i, range) : draw_word(seed, first + i));
}

static void fill_big_integers(const struct gen_instance *instance, int64_t first, int64_t count,
                              void *values) {
    const struct array_spec *array = &instance->spec->arrays[instance->input];
    int64_t words = ceil_div((int64_t)array->range, WORD_BITS);
    mpz_t number;
    mpz_init(number);
    for (int64_t i = 0; i < count; i++) {
        uint64_t seed = draw_word(instance_seed(instance, instance->input), first + i);
        uint64_t *limbs = mpz_limbs_write(number, words);
        for (int64_t w = 0; w < words; w++)
            limbs[w] = draw_word(seed, w);
        mpz_limbs_finish(number, draw_word(seed, words) & 1 ? -words : words);
        mpz_tdiv_r_2exp(number, number, array->range);
        big_format((char *)values + i * dtype_size(array->type), array->type, number);
    }
    mpz_clear(number);
}

bool spec_has_one_size(const struct gen_spec *spec, int range_parameter) {
    return !spec->has[range_parameter] || !spec->has[range_parameter + 1] ||
           report_error("--bits stands in place of --range; give one");
}

struct array_spec uniform_integers(const struct gen_spec *spec, int range_parameter, struct extents extents) {
    int64_t bits = spec_size(spec, range_parameter + 1);
    if (spec->has[range_parameter + 1])
        return (struct array_spec){fill_big_integers, text_for_bits(bits), extents, (uint64_t)bits,
                                   bits / 16};
    uint64_t range = spec->has[range_parameter] ? spec->values[range_parameter] : 0;
    return (struct array_spec){fill_uniform_integers, range - 1 <= UINT32_MAX ? DTYPE_U32 : DTYPE_U64,
                               extents, range};
}

bool spec_add_sides(struct gen_spec *spec, int a, int b, int64_t sides) {
    if (sides == 0)
        return true;
    int option = 0;
    while (spec->record.schema->options[option].choices != rhs_choices)
        option++;
    int64_t *rhs = &spec->record.job.options[option];
    if (*rhs == RHS_VECTOR && sides > 1)
        return report_error("--rhs vector needs --nrhs 1, not %" PRId64, sides);
    if (*rhs == RHS_AUTO)
        *rhs = sides == 1 ? RHS_VECTOR : RHS_MATRIX;
    spec->record.option_given[option] = true;
    const struct array_spec *matrix = &spec->arrays[a];
    struct extents extents = {*rhs == RHS_VECTOR ? 1 : 2, {matrix->extents.shape[0], sides}};
    spec->arrays[b] = (struct array_spec){matrix->fill, matrix->type, extents, matrix->range};
    return true;
}
