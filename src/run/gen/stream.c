// Each thread fills a portion and then writes it, while the others go on filling.
#include "run/gen/stream.h"

#include "base/stage.h"
#include "base/stop.h"
#include "jobs/draws.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PORTION_BYTES MIB

struct stream {
    struct problem_writer *writer;
    const struct problem_dataset *dataset;
    const struct sweep_job *job;
    int input;
    int64_t elements, per_problem, per_portion;
    int64_t *written_bytes;
    _Atomic int64_t next;
    atomic_bool has_failed, lacks_memory;
};

// `prepared` is the problem that the specimen stands for.
static void fill_portion(const struct stream *stream, struct specimen *specimen, int64_t *prepared,
                         struct range portion, char *values) {
    const struct array_recipe *array = &stream->job->recipe.arrays[stream->input];
    for (int64_t done = 0, count; done < portion.count; done += count) {
        int64_t problem = (portion.first + done) / stream->per_problem;
        int64_t first = (portion.first + done) % stream->per_problem;
        count = min_size(stream->per_problem - first, portion.count - done);
        if (problem != *prepared) {
            specimen->seed = draw_word(stream->job->key.low, stream->job->instances.first + problem);
            if (array->prepare)
                array->prepare(specimen);
            *prepared = problem;
        }
        array->fill(specimen, first, count, values + done * dtype_size(array->type));
    }
}

static void work_on(struct stream *stream) {
    const struct array_recipe *array = &stream->job->recipe.arrays[stream->input];
    int64_t size = dtype_size(array->type);
    char *values = malloc((size_t)(stream->per_portion * size));
    struct specimen specimen = {&stream->job->recipe, stream->input,
                                .scratch = malloc((size_t)max_size(array->scratch_bytes, 1))};
    if (!values || !specimen.scratch)
        stream->has_failed = stream->lacks_memory = true;
    for (int64_t prepared = -1; !stream->has_failed && !stop_is_requested();) {
        int64_t first = atomic_fetch_add(&stream->next, stream->per_portion);
        if (first >= stream->elements)
            break;
        int64_t count = min_size(stream->per_portion, stream->elements - first);
        fill_portion(stream, &specimen, &prepared, (struct range){first, count}, values);
#pragma omp critical(problem_writer)
        {
            if (!problem_writer_run(stream->writer, stream->dataset, first, count, values))
                stream->has_failed = true;
            stage_reach(*stream->written_bytes += count * size);
        }
    }
    free(specimen.scratch);
    free(values);
}

bool stream_input(struct problem_writer *writer, const struct problem_dataset *dataset,
                  const struct sweep_job *job, int input, int64_t *written_bytes) {
    const struct array_recipe *array = &job->recipe.arrays[input];
    int64_t elements = source_elements(&job->recipe.record.sources[input]);
    if (elements == 0)
        return true;
    int64_t grain = array->prepare ? dataset->cols : 1;
    int64_t wanted = ceil_div(PORTION_BYTES / dtype_size(array->type), 1 + array->extra_draws);
    int64_t per_portion = min_size(round_up(wanted, grain), elements);
    struct stream stream = {writer,      dataset,      job, input, elements, elements / job->instances.count,
                            per_portion, written_bytes};
#pragma omp parallel num_threads((int)min_size(omp_get_max_threads(), ceil_div(elements, per_portion)))
    work_on(&stream);
    if (stream.lacks_memory)
        job_error(&job->recipe.record, job->recipe.record.schema->inputs[input].name,
                  "out of memory; each thread needs %s",
                  phrase_bytes(size_add(array->scratch_bytes, per_portion * dtype_size(array->type))).text);
    return !stream.has_failed && !stop_is_requested();
}
