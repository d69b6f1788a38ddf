#include "cli/show/showing.h"
#include "runtime/catalogue.h"
#include "runtime/selection.h"

#include <errno.h>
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
