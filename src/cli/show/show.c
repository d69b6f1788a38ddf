#include "cli/show/show.h"

#include "runtime/selection.h"

#include <errno.h>
#include <math.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

static bool is_matched(const char *path, const char *const *patterns, int count) {
    for (int i = 0; i < count; i++)
        if (pattern_matches(patterns[i], path))
            return true;
    return count == 0;
}

static bool patterns_are_used(const struct show_request *request, const struct file_view *view) {
    for (int i = 0; i < request->pattern_count; i++) {
        int64_t job = 0;
        while (job < view->job_count && !is_matched(view_job_path(view, job), &request->patterns[i], 1))
            job++;
        if (job == view->job_count)
            return report_error("%s: no job's path matches --only \"%s\"; without --only, show lists them",
                                view->path, request->patterns[i]);
    }
    return true;
}

bool each_job(struct showing *showing, bool (*visit)(struct showing *showing, void *context), void *context) {
    const struct show_request *request = showing->request;
    struct file_view *view = &showing->view;
    for (int64_t i = 0; i < view->job_count; i++)
        if (is_matched(view_job_path(view, i), request->patterns, request->pattern_count) &&
            (showing->write_error || !view_open_job(view, i) || !visit(showing, context)))
            return false;
    return true;
}

// Standard output's own stream would not remember why a write failed.
static ssize_t write_out(void *context, const char *data, size_t bytes) {
    int *error = context;
    for (size_t done = 0; done < bytes && !*error;) {
        ssize_t count = write(STDOUT_FILENO, data + done, bytes - done);
        if (count < 0 && errno != EINTR)
            *error = errno;
        done += (size_t)max_size(count, 0);
    }
    return (ssize_t)bytes;
}

static enum exit_code print(struct showing *showing) {
    static bool (*const formats[])(struct showing *) = {
        [SHOW_SUMMARY] = show_summary, [SHOW_JSON] = show_json, [SHOW_CSV] = show_csv};
    bool is_shown = false;
    showing->out = fopencookie(&showing->write_error, "w", (cookie_io_functions_t){.write = write_out});
    if (showing->out) {
        __fsetlocking(showing->out, FSETLOCKING_BYCALLER);
        is_shown = formats[showing->request->format](showing);
        fclose(showing->out);
    } else {
        showing->write_error = errno;
    }
    if (showing->write_error == EPIPE) // the reader has had enough
        return EXIT_ANSWERED;
    if (!showing->write_error)
        return is_shown ? EXIT_ANSWERED : EXIT_REFUSED;
    report_error("standard output cannot be written: %s", strerror(showing->write_error));
    return EXIT_INCOMPLETE;
}

enum exit_code show_file(const struct show_request *request) {
    struct showing showing = {request};
    bool is_open =
        view_open(&showing.view, request->path, &kind_catalogue) && patterns_are_used(request, &showing.view);
    enum exit_code code = is_open ? print(&showing) : EXIT_REFUSED;
    view_close(&showing.view);
    return code;
}

// Going through a job's problems, a block at a time.

enum { SMALL_JOB_PROBLEMS = 20, SMALL_OUTPUT_VALUES = 256 };

bool shows_problems(const struct showing *showing) {
    return showing->view.has_results &&
           (showing->request->full || showing->view.job.count <= SMALL_JOB_PROBLEMS);
}

// An empty array can still have any number of rows.
bool shows_array(const struct showing *showing, const struct view_field *field) {
    int64_t values = showing->view.job.count;
    for (int axis = 0; axis < field->axes; axis++)
        values = size_mul(values, max_size(field->shape[axis], 1));
    return field->axes > 0 && shows_problems(showing) &&
           (showing->request->full || values <= SMALL_OUTPUT_VALUES);
}

bool each_problem(struct showing *showing, problem_visitor *visit, void *context) {
    for (int64_t first = 0; first < showing->view.job.count;) {
        const struct view_block *block = showing->write_error ? NULL : view_read_block(&showing->view, first);
        if (!block)
            return false;
        for (int64_t row = 0; row < block->count; row++)
            if (!visit(showing, block, row, context))
                return false;
        first += block->count;
    }
    return true;
}

struct failure_search {
    struct failure growing;
    struct strbuf cause; // which outlasts its block
    void (*visit)(struct showing *showing, const struct failure *failure, void *context);
    void *context;
};

static void end_failure(struct showing *showing, struct failure_search *search) {
    if (search->growing.problems.count > 0 && status_is_failure(search->growing.status))
        search->visit(showing, &search->growing, search->context);
}

static bool grow_failure(struct showing *showing, const struct view_block *block, int64_t row,
                         void *context) {
    struct failure_search *search = context;
    const char *cause = block->causes[row] ? block->causes[row] : "";
    if (block->status_codes[row] != search->growing.status || strcmp(cause, search->cause.text) != 0) {
        end_failure(showing, search);
        search->cause = strbuf_format("%s", cause);
        search->growing = (struct failure){
            {block->first + row, 0}, block->status_codes[row], cause[0] ? search->cause.text : NULL};
    }
    search->growing.problems.count++;
    return true;
}

bool each_failure(struct showing *showing,
                  void (*visit)(struct showing *showing, const struct failure *failure, void *context),
                  void *context) {
    struct failure_search search = {.visit = visit, .context = context};
    if (!each_problem(showing, grow_failure, &search))
        return false;
    end_failure(showing, &search);
    return true;
}

// A parameter's values may be integers and reals mixed, but then the integers are exact as reals.
static bool is_less(struct value a, struct value b) {
    if (value_is_real(a) || value_is_real(b))
        return (value_is_real(a) ? a.real : (double)a.integer) <
               (value_is_real(b) ? b.real : (double)b.integer);
    return a.type == VALUE_SIGNED ? a.integer < b.integer : a.natural < b.natural;
}

static bool count_problem(struct showing *showing, const struct view_block *block, int64_t row,
                          void *context) {
    const struct job_view *job = &showing->view.job;
    struct job_figures *figures = context;
    if (block->status_codes[row] != STATUS_PENDING)
        figures->counts.by_status[block->status_codes[row]]++;
    for (int i = 0; i < job->field_count; i++) {
        struct value value = block->scalars[i][row];
        if (job->fields[i].axes > 0 || job->fields[i].role == FIELD_LABEL || value.type == VALUE_BLANK ||
            (value_is_real(value) && isnan(value.real)) ||
            ((value_is_complex(value) || value.type == VALUE_BIG) &&
             job->count > 1)) // no order, or gone with the block
            continue;
        if (figures->least[i].type == VALUE_BLANK || is_less(value, figures->least[i]))
            figures->least[i] = value;
        if (figures->most[i].type == VALUE_BLANK || is_less(figures->most[i], value))
            figures->most[i] = value;
    }
    return true;
}

bool figures_gather(struct showing *showing, struct job_figures *figures) {
    *figures = (struct job_figures){.counts.problems = showing->view.job.count};
    return each_problem(showing, count_problem, figures);
}

void figures_add(struct status_counts *total, const struct status_counts *more) {
    total->problems = size_add(total->problems, more->problems);
    for (int status = 0; status < FINAL_STATUSES; status++)
        total->by_status[status] += more->by_status[status];
}

int64_t figures_failures(const struct status_counts *counts) {
    return status_counts_finished(counts) - status_counts_answers(counts);
}
