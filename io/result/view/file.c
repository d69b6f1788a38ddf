// Telling the two sorts of file apart, and listing their jobs.
#include "io/problem/options.h"
#include "io/problem/walk.h"
#include "io/result/view/state.h"

#include <stdlib.h>
#include <string.h>

static bool list_if_job(void *context, struct level *level, hid_t group) {
    struct survey *survey = context;
    struct survey_state *state = survey->state;
    if (H5Aexists(group, "kind") <= 0)
        return true;
    int64_t count = survey->job_count;
    if ((count & (count - 1)) == 0) {
        char **paths = realloc(state->job_paths, (size_t)(2 * count + 1) * sizeof *paths);
        if (!paths)
            return report_error("%s: out of memory for the list of jobs", survey->path);
        state->job_paths = paths;
    }
    state->job_paths[survey->job_count++] = strdup(level->path);
    return state->job_paths[count] || report_error("%s: out of memory for the list of jobs", survey->path);
}

static int most_problems_first(const void *left, const void *right) {
    int64_t a = ((const struct stored_cause *)left)->problems.count;
    int64_t b = ((const struct stored_cause *)right)->problems.count;
    return (a < b) - (a > b);
}

// Each header is read once, so HDF5 would take the misses as a reason to keep half a GiB of them.
static void keep_cache_small(hid_t file) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Fget_mdc_config(file, &cache);
    cache.max_size = 256 * KIB;
    H5Fset_mdc_config(file, &cache);
}

static bool open_results(struct survey *survey) {
    struct result_header *header = &survey->state->header;
    struct cause_table *causes = &survey->state->causes;
    if (!result_header_open(header, survey->path, NULL))
        return false;
    keep_cache_small(header->file);
    survey->shard = header->shard;
    survey->provenance = (struct provenance){text_of(header->file, "quintet_version", true),
                                             text_of(header->file, "command_line", true),
                                             text_of(header->file, "devices", true), header->ranks};
    if (!walk_groups(&(struct walker){header->file, survey->path, &(struct guard){0}, list_if_job, survey}))
        return false;
    if (survey->job_count == 0 || (header->held && header->job_count != survey->job_count))
        return report_error("%s: no longer has the jobs that quintet laid out", survey->path);
    int error = cause_table_read(causes, header->file, survey->path);
    if (!error && causes->used > 0)
        qsort(causes->records, (size_t)causes->used, sizeof *causes->records, most_problems_first);
    return !error || report_error("%s: cannot be read: %s", survey->path, strerror(error));
}

bool survey_open(struct survey *survey, const char *path, const struct catalogue *catalogue) {
    *survey = (struct survey){path, .state = calloc(1, sizeof *survey->state)};
    if (!survey->state)
        return report_error("%s: out of memory", path);
    survey->state->catalogue = catalogue;
    hdf_start_thread();
    hid_t file = hdf_open_for_reading(path);
    if (file < 0)
        return false;
    survey->has_results = result_header_exists(file);
    H5Fclose(file);
    if (survey->has_results)
        return open_results(survey);
    bool is_valid = problem_file_open_to_show(&survey->state->problems, path, catalogue);
    survey->job_count = survey->state->problems.job_count;
    return is_valid;
}

const char *survey_job_path(const struct survey *survey, int64_t index) {
    return survey->has_results ? survey->state->job_paths[index] : survey->state->problems.jobs[index].path;
}

void survey_close(struct survey *survey) {
    struct survey_state *state = survey->state;
    if (!state)
        return;
    survey_close_job(survey);
    for (int64_t i = 0; state->job_paths && i < survey->job_count; i++)
        free(state->job_paths[i]);
    free(state->job_paths);
    free((char *)survey->provenance.version);
    free((char *)survey->provenance.command_line);
    free((char *)survey->provenance.devices);
    cause_table_free(&state->causes);
    result_header_close(&state->header);
    problem_file_close(&state->problems);
    free(state);
}
