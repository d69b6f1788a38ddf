// Telling the two sorts of file apart, and listing their jobs.
#include "io/problem/options.h"
#include "io/problem/walk.h"
#include "io/result/view/state.h"

#include <stdlib.h>
#include <string.h>

static bool list_if_job(void *context, struct level *level, hid_t group) {
    struct file_view *view = context;
    struct view_state *state = view->state;
    if (H5Aexists(group, "kind") <= 0)
        return true;
    int64_t count = view->job_count;
    if ((count & (count - 1)) == 0) {
        char **paths = realloc(state->job_paths, (size_t)(2 * count + 1) * sizeof *paths);
        if (!paths)
            return report_error("%s: out of memory for the list of jobs", view->path);
        state->job_paths = paths;
    }
    state->job_paths[view->job_count++] = strdup(level->path);
    return state->job_paths[count] || report_error("%s: out of memory for the list of jobs", view->path);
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

static bool open_results(struct file_view *view) {
    struct result_header *header = &view->state->header;
    struct cause_table *causes = &view->state->causes;
    if (!result_header_open(header, view->path, NULL))
        return false;
    keep_cache_small(header->file);
    view->shard = header->shard;
    view->provenance = (struct provenance){text_of(header->file, "quintet_version", true),
                                           text_of(header->file, "command_line", true),
                                           text_of(header->file, "devices", true), header->ranks};
    if (!walk_groups(&(struct walker){header->file, view->path, &(struct guard){0}, list_if_job, view}))
        return false;
    if (view->job_count == 0 || (header->held && header->job_count != view->job_count))
        return report_error("%s: no longer has the jobs that quintet laid out", view->path);
    int error = cause_table_read(causes, header->file, view->path);
    if (!error && causes->used > 0)
        qsort(causes->records, (size_t)causes->used, sizeof *causes->records, most_problems_first);
    return !error || report_error("%s: cannot be read: %s", view->path, strerror(error));
}

bool view_open(struct file_view *view, const char *path, const struct catalogue *catalogue) {
    *view = (struct file_view){path, .state = calloc(1, sizeof *view->state)};
    if (!view->state)
        return report_error("%s: out of memory", path);
    view->state->catalogue = catalogue;
    hdf_start_thread();
    hid_t file = hdf_open_for_reading(path);
    if (file < 0)
        return false;
    view->has_results = result_header_exists(file);
    H5Fclose(file);
    if (view->has_results)
        return open_results(view);
    bool is_valid = problem_file_open_to_show(&view->state->problems, path, catalogue);
    view->job_count = view->state->problems.job_count;
    return is_valid;
}

const char *view_job_path(const struct file_view *view, int64_t index) {
    return view->has_results ? view->state->job_paths[index] : view->state->problems.jobs[index].path;
}

void view_close(struct file_view *view) {
    struct view_state *state = view->state;
    if (!state)
        return;
    view_close_job(view);
    for (int64_t i = 0; state->job_paths && i < view->job_count; i++)
        free(state->job_paths[i]);
    free(state->job_paths);
    free((char *)view->provenance.version);
    free((char *)view->provenance.command_line);
    free((char *)view->provenance.devices);
    cause_table_free(&state->causes);
    result_header_close(&state->header);
    problem_file_close(&state->problems);
    free(state);
}
