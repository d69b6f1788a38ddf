// Two passes over the jobs: the first checks and measures them all, and the second writes them.
#include "cli/gen/gen.h"
#include "io/problem/file.h"
#include "util/report.h"
#include "util/stop.h"

#include <inttypes.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

// A dataset is filled in bounded memory. Each thread fills a portion and then writes it, while the others go
// on.
#define PORTION_BYTES MIB

struct input_stream {
    struct problem_writer *writer;
    const struct problem_dataset *dataset;
    const struct sweep_job *job;
    int input;
    int64_t elements, per_problem, per_portion;
    int64_t *written_bytes;
    _Atomic int64_t next;
    atomic_bool has_failed, lacks_memory;
};

static void work_on(struct input_stream *stream) {
    const struct array_spec *array = &stream->job->spec.arrays[stream->input];
    int64_t size = dtype_size(array->type);
    char *values = malloc((size_t)(stream->per_portion * size));
    struct gen_instance instance = {&stream->job->spec, stream->input, NO_PROBLEM,
                                    .scratch = malloc((size_t)max_size(array->scratch_bytes, 1))};
    if (!values || !instance.scratch)
        stream->has_failed = stream->lacks_memory = true;
    int64_t skipped = stream->job->instances.first * stream->per_problem;
    while (!stream->has_failed && !stop_is_requested()) {
        int64_t first = atomic_fetch_add(&stream->next, stream->per_portion);
        if (first >= stream->elements)
            break;
        int64_t count = min_size(stream->per_portion, stream->elements - first);
        gen_fill(&instance, array, stream->job->key.low, stream->per_problem,
                 (struct range){skipped + first, count}, values);
#pragma omp critical(problem_writer)
        {
            if (!problem_writer_run(stream->writer, stream->dataset, first, count, values))
                stream->has_failed = true;
            stage_reach(*stream->written_bytes += count * size);
        }
    }
    free(instance.scratch);
    free(values);
}

// Adds what it writes to `written_bytes`, as the progress of the current stage. Unless a stop is requested,
// it reports why it fails.
static bool stream_input(struct problem_writer *writer, const struct problem_dataset *dataset,
                         const struct sweep_job *job, int input, int64_t *written_bytes) {
    const struct array_spec *array = &job->spec.arrays[input];
    int64_t elements = source_elements(&job->spec.record.sources[input]);
    if (elements == 0)
        return true;
    int64_t grain = array->prepare ? dataset->cols : 1;
    int64_t wanted = ceil_div(PORTION_BYTES / dtype_size(array->type), 1 + array->extra_draws);
    int64_t per_portion = min_size(round_up(wanted, grain), elements);
    int64_t per_problem = job->spec.is_shared[input] ? elements : elements / job->instances.count;
    struct input_stream stream = {writer,   dataset,     job,         input,
                                  elements, per_problem, per_portion, written_bytes};
#pragma omp parallel num_threads((int)min_size(omp_get_max_threads(), ceil_div(elements, per_portion)))
    work_on(&stream);
    if (stream.lacks_memory)
        job_error(&job->spec.record, job->spec.record.schema->inputs[input].name,
                  "out of memory; each thread needs %s",
                  strbuf_bytes(size_add(array->scratch_bytes, per_portion * dtype_size(array->type))).text);
    return !stream.has_failed && !stop_is_requested();
}

#define MOST_GENERATED_JOBS ((int64_t)1 << 20)
#define LARGE_PROBLEM_BYTES (256 * KIB) // the layout of files depends on it
#define STRUCTURE_BYTES_PER_JOB (4 * KIB)

struct generation {
    const struct sweep *sweep;
    struct new_file *file;
    int64_t declared_bytes, value_bytes, written_bytes;
    const char *caveat;
    struct strbuf owner; // the last job that has arrays of its own
};

static bool is_link(const struct sweep_job *job, int input) {
    return job->repeats_arrays && job->spec.arrays[input].fill && !job->spec.arrays[input].is_unshared;
}

static bool measure(struct generation *generation) {
    struct new_file *file = generation->file;
    file->jobs = sweep_job_count(generation->sweep);
    if (file->jobs > MOST_GENERATED_JOBS)
        return report_error("the sweep has more than %" PRId64 " jobs; give shorter lists",
                            MOST_GENERATED_JOBS);
    for (int64_t index = 0; index < file->jobs; index++) {
        struct sweep_job job;
        if (!sweep_job_at(generation->sweep, generation->file->path, index, &job))
            return false;
        if (job.spec.caveat)
            generation->caveat = job.spec.caveat;
        file->problems = size_add(file->problems, job.spec.record.job.count);
        for (int input = 0; input < MAX_INPUTS; input++) {
            int64_t bytes = source_bytes(&job.spec.record.sources[input]);
            generation->declared_bytes = size_add(generation->declared_bytes, bytes);
            generation->value_bytes = size_add(generation->value_bytes, is_link(&job, input) ? 0 : bytes);
        }
    }
    return true;
}

// A job for each modulus has a run read the same problems again and again, which is dear if they are large. A
// job for each problem is dear if they are small.
static bool choose_batch(struct sweep *sweep, const char *path) {
    if (sweep->batch != BATCH_AUTO)
        return true;
    struct sweep single = *sweep;
    single.count = 0;
    single.batch = BATCH_LIST;
    struct new_file file = {path};
    struct generation trial = {&single, &file};
    if (!measure(&trial))
        return false;
    bool is_large = trial.declared_bytes >= file.jobs * LARGE_PROBLEM_BYTES;
    sweep->batch = sweep->count == 0 || is_large ? BATCH_LIST : BATCH_COUNT;
    return true;
}

static void write_whole_number(struct problem_writer *writer, const char *name, uint64_t value) {
    if (value <= INT64_MAX)
        problem_writer_integer(writer, name, (int64_t)value);
    else
        problem_writer_unsigned(writer, name, value);
}

static bool is_option(const struct gen_spec *spec, const char *name) {
    for (int i = 0; spec->record.schema->options[i].name; i++)
        if (spec->record.option_given[i] && strcmp(spec->record.schema->options[i].name, name) == 0)
            return true;
    return false;
}

static void write_attributes(struct problem_writer *writer, const struct sweep *sweep,
                             const struct sweep_job *job) {
    const struct gen_spec *spec = &job->spec;
    const struct generator *generator = tools_of(sweep->kind)->generator;
    for (int i = 0; generator->parameters[i].name; i++) {
        const struct parameter *parameter = &generator->parameters[i];
        const char *name = parameter->attribute ? parameter->attribute : parameter->name;
        if (!spec->has[i] || parameter_input(spec->record.schema, parameter) >= 0 || is_option(spec, name))
            continue;
        if (parameter->type == PARAMETER_CHOICE || parameter->type == PARAMETER_SHAPE)
            problem_writer_text(writer, name,
                                parameter_text(parameter, spec->values[i], &spec->extents).text);
        else if (parameter->type == PARAMETER_FRACTION)
            problem_writer_real(writer, name, (double)spec->values[i] / FRACTION_ONE);
        else
            write_whole_number(writer, name, spec->values[i]);
    }
    write_whole_number(writer, "seed", job->seed);
    if (generator->is_unbatched || (sweep->count > 0 && !job->has_batch_axis))
        problem_writer_integer(writer, "instance", job->instances.first);
}

static bool write_input(struct generation *generation, const struct sweep_job *job, int input) {
    const struct input_field *field = &job->spec.record.schema->inputs[input];
    const struct source *source = &job->spec.record.sources[input];
    const struct sweep_list *given = &job->given_inputs[input];
    if (is_link(job, input))
        return problem_writer_link(generation->file->writer, field->name, generation->owner.text);
    struct problem_dataset dataset;
    if (!problem_writer_dataset(generation->file->writer, field->name, source->type, source->axes,
                                source->shape, &dataset))
        return false;
    if (given->count == 0)
        return stream_input(generation->file->writer, &dataset, job, input, &generation->written_bytes);
    stage_reach(generation->written_bytes += source_bytes(source));
    return problem_writer_run(generation->file->writer, &dataset, 0, given->count, given->values);
}

static bool write_job(struct generation *generation, int64_t index) {
    struct sweep_job job;
    if (!sweep_job_at(generation->sweep, generation->file->path, index, &job) ||
        !problem_writer_begin_job(generation->file->writer, &job.spec.record))
        return false;
    write_attributes(generation->file->writer, generation->sweep, &job);
    if (!job.repeats_arrays)
        generation->owner = job.path;
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job.spec.record.sources[input].present && !write_input(generation, &job, input))
            return false;
    return true;
}

bool generate(const struct sweep *sweep, struct new_file *file) {
    struct sweep laid_out = *sweep;
    struct generation generation = {&laid_out, file};
    if (!choose_batch(&laid_out, file->path) || !measure(&generation))
        return false;
    if (generation.declared_bytes > MOST_INPUT_BYTES)
        return report_error("%s: its jobs would have %s of inputs, and a run takes at most %s", file->path,
                            strbuf_bytes(generation.declared_bytes).text,
                            strbuf_bytes(MOST_INPUT_BYTES).text);
    if (generation.caveat)
        report_warning("%s", generation.caveat);
    file->writer = problem_writer_open(file->path, file->replace, NULL, 0);
    bool written =
        file->writer &&
        problem_writer_has_room(file->writer, generation.value_bytes + file->jobs * STRUCTURE_BYTES_PER_JOB);
    stage_begin("generating", NULL, generation.value_bytes);
    for (int64_t index = 0; written && index < file->jobs; index++)
        written = !stop_is_requested() && write_job(&generation, index);
    return written;
}
