#include "cli/gen/gen.h"
#include "core/options.h"

#include <inttypes.h>

struct strbuf parameter_text(const struct parameter *parameter, uint64_t value,
                             const struct extents *extents) {
    if (parameter->type == PARAMETER_CHOICE)
        return strbuf_format("%s", parameter->choices[value]);
    if (parameter->type == PARAMETER_FRACTION)
        return strbuf_format("%.*g", FRACTION_DIGITS, (double)value / FRACTION_ONE);
    struct strbuf text = {""};
    if (parameter->type == PARAMETER_SHAPE) {
        for (int axis = 0; axis < extents->axes; axis++)
            strbuf_append(&text, "%s%" PRId64, axis ? "x" : "", extents->shape[axis]);
        return text;
    }
    int zeros = 0;
    if (parameter->type == PARAMETER_MAGNITUDE && value % 1000 == 0)
        for (; value > 0 && value % 10 == 0; value /= 10)
            zeros++;
    return zeros ? strbuf_format("%" PRIu64 "e%d", value, zeros) : strbuf_format("%" PRIu64, value);
}

int parameter_input(const struct schema *schema, const struct parameter *parameter) {
    int input = input_named(schema, parameter->name);
    return input >= 0 && schema->inputs[input].parameter ? input : -1;
}

static const struct parameter *parameter_of(const struct sweep *sweep, int list) {
    return list < SWEEP_PARAMETERS ? NULL
                                   : &tools_of(sweep->kind)->generator->parameters[list - SWEEP_PARAMETERS];
}

static bool is_batch(const struct sweep *sweep, int list) {
    return sweep->batch >= BATCH_LIST && sweep->lists[list].count > 1 && list >= SWEEP_PARAMETERS &&
           parameter_input(&sweep->kind->schema, parameter_of(sweep, list)) >= 0;
}

static int64_t jobs_along(const struct sweep *sweep, int list) {
    return is_batch(sweep, list) ? 1 : max_size(sweep->lists[list].count, 1);
}

static bool has_batch_of_parameters(const struct sweep *sweep) {
    bool has = false;
    for (int list = 0; list < SWEEP_LISTS; list++)
        has |= is_batch(sweep, list);
    return has;
}

static bool has_job_per_instance(const struct sweep *sweep) {
    return sweep->count > 0 && (tools_of(sweep->kind)->generator->is_unbatched ||
                                (sweep->batch == BATCH_LIST && has_batch_of_parameters(sweep)));
}

int64_t sweep_job_count(const struct sweep *sweep) {
    int64_t jobs = has_job_per_instance(sweep) ? sweep->count : 1;
    for (int list = 0; list < SWEEP_LISTS; list++)
        jobs = size_mul(jobs, jobs_along(sweep, list));
    return jobs;
}

static void take_parameter(const struct sweep *sweep, int list, uint64_t *value, struct sweep_job *job) {
    const struct parameter *parameter = parameter_of(sweep, list);
    job->spec.has[list - SWEEP_PARAMETERS] = true;
    job->spec.values[list - SWEEP_PARAMETERS] = *value;
    if (parameter->type == PARAMETER_SHAPE)
        job->spec.extents = sweep->shapes[*value];
    int input = parameter_input(&sweep->kind->schema, parameter);
    if (input >= 0)
        job->given_inputs[input] = is_batch(sweep, list) ? sweep->lists[list] : (struct sweep_list){value, 1};
    if (sweep->lists[list].is_given && !is_batch(sweep, list))
        strbuf_append(&job->path, "_%s%s", parameter->type == PARAMETER_CHOICE ? "" : parameter->name,
                      parameter_text(parameter, *value, &job->spec.extents).text);
}

static void take_option(int index, int64_t value, struct sweep_job *job) {
    struct job_record *record = &job->spec.record;
    const struct option_field *option = &record->schema->options[index];
    record->option_given[index] = true;
    record->job.options[index] = value;
    strbuf_append(&job->path, "_%s", option->name);
    if (option->type != OPTION_BOOLEAN)
        strbuf_append(&job->path, "%s%s", option->type == OPTION_CHOICE ? "-" : "",
                      option_spell(option, value).text);
}

static void take_values(const struct sweep *sweep, int64_t index, struct sweep_job *job) {
    uint64_t *values[SWEEP_LISTS];
    for (int list = SWEEP_LISTS - 1; list >= 0; list--) {
        int64_t position = index % jobs_along(sweep, list);
        index /= jobs_along(sweep, list);
        values[list] = sweep->lists[list].count > 0 ? &sweep->lists[list].values[position] : NULL;
        job->repeats_arrays |=
            position > 0 && list >= SWEEP_PARAMETERS && parameter_of(sweep, list)->effect == KEEPS_ARRAYS;
    }
    for (int list = SWEEP_PARAMETERS; list < SWEEP_LISTS; list++)
        if (values[list])
            take_parameter(sweep, list, values[list], job);
    for (int option = 0; option < MAX_OPTIONS; option++)
        if (values[SWEEP_OPTIONS + option])
            take_option(option, (int64_t)*values[SWEEP_OPTIONS + option], job);
    job->seed = values[SWEEP_SEED] ? *values[SWEEP_SEED] : 0;
    if (sweep->lists[SWEEP_SEED].is_given)
        strbuf_append(&job->path, "_seed%" PRIu64, job->seed);
}

// By name and not by place, so that a later release can add parameters and choices.
static struct hash key_of(const struct sweep *sweep, const struct sweep_job *job) {
    const struct gen_spec *spec = &job->spec;
    const struct parameter *parameters = tools_of(sweep->kind)->generator->parameters;
    struct hash key = hash_number(hash_text((struct hash){0}, sweep->kind->schema.kind), (int64_t)job->seed);
    for (int i = 0; parameters[i].name; i++)
        if (spec->has[i] && parameters[i].effect == DRAWS_AFRESH)
            key = hash_text(hash_text(key, parameters[i].name),
                            parameter_text(&parameters[i], spec->values[i], &spec->extents).text);
    return key;
}

static struct source source_of(const struct sweep *sweep, const struct sweep_job *job, int input) {
    const struct sweep_list *given = &job->given_inputs[input];
    if (given->count > 0)
        return (struct source){
            .present = true, .type = DTYPE_U64, .axes = given->count > 1, .shape = {given->count}};
    bool has_batch_axis = job->has_batch_axis && !job->spec.is_shared[input];
    struct source source = gen_source(&job->spec.arrays[input], has_batch_axis ? job->instances.count : 0);
    if (has_batch_axis && has_batch_of_parameters(sweep)) {
        memmove(source.shape + 2, source.shape + 1, (size_t)(source.axes++ - 1) * sizeof *source.shape);
        source.shape[1] = 1;
    }
    source.magnitudes.has_fractions =
        sweep->kind->schema.inputs[input].may_have_fractions && dtype_is_real(source.type);
    return source;
}

// What a kind takes may depend on the job's other inputs.
static bool parameters_suit(const struct kind *kind, const struct sweep_job *job) {
    struct error_list errors = FIRST_ERROR_ONLY;
    for (int input = 0; input < MAX_INPUTS && kind->screen; input++) {
        for (int64_t i = 0; i < job->given_inputs[input].count; i++) {
            kind->screen(&job->spec.record.job,
                         (struct stretch){input, &job->given_inputs[input].values[i], {0, 1}},
                         &(struct statuses){0, 1, &(uint8_t){STATUS_OK}, &errors}, 0);
            if (errors.count > 0)
                return report_error("--%s: %s", kind->schema.inputs[input].name, errors.errors[0].text.text);
        }
    }
    return true;
}

bool sweep_job_at(const struct sweep *sweep, const char *file, int64_t index, struct sweep_job *job) {
    *job = (struct sweep_job){.spec.record = sweep->record,
                              .path = strbuf_format("/%s", sweep->kind->schema.kind),
                              .instances = {0, max_size(sweep->count, 1)},
                              .has_batch_axis = sweep->count > 0 && !has_job_per_instance(sweep)};
    if (has_job_per_instance(sweep)) {
        int64_t combinations = sweep_job_count(sweep) / sweep->count;
        job->instances = (struct range){index / combinations, 1};
    }
    take_values(sweep, index, job);
    if (has_job_per_instance(sweep))
        strbuf_append(&job->path, "_instance%" PRId64, job->instances.first);
    struct job_record *record = &job->spec.record;
    record->file = file;
    record->path = job->path.text;
    record->job.count = 1;
    if (!tools_of(sweep->kind)->generator->plan(&job->spec))
        return false;
    job->key = key_of(sweep, job);
    for (int input = 0; input < MAX_INPUTS; input++)
        record->sources[input] = source_of(sweep, job, input);
    return sweep->kind->validate(record) && parameters_suit(sweep->kind, job); // as a run will
}
