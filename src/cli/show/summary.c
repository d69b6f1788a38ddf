// The summary for people: a paragraph for each job, and then the totals.
#include "cli/show/show.h"
#include "runtime/selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_JOBS = 20, MOST_FAILURES = 10, LABEL_WIDTH = 14, RANGE_DIGITS = 6 };

struct total {
    int64_t jobs;
    struct status_counts counts;
};

struct summary {
    struct total all, *by_kind;
    int64_t listed_jobs;
};

static void print_label(FILE *out, const char *label) {
    fprintf(out, "  %-*s  ", LABEL_WIDTH, label);
}

static void print_counts(const struct showing *showing, const struct status_counts *counts) {
    fputs(strbuf_count(counts->problems, "problem").text, showing->out);
    if (showing->view.has_results && counts->problems > 0)
        fprintf(showing->out, ": %s", status_counts_describe(counts).text);
    fputc('\n', showing->out);
}

static void print_origin(const struct showing *showing) {
    const struct file_view *view = &showing->view;
    const struct provenance *origin = &view->provenance;
    FILE *out = showing->out;
    print_text(out, view->path);
    fprintf(out, ": %s file", view->has_results ? "result" : "problem");
    if (view->shard.count > 0)
        fprintf(out, ", shard %" PRId64 "/%" PRId64, view->shard.index, view->shard.count);
    fputc('\n', out);
    const char *const lines[][2] = {
        {"command", origin->command_line}, {"devices", origin->devices}, {"quintet", origin->version}};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        if (!lines[i][1])
            continue;
        print_label(out, lines[i][0]);
        print_text(out, lines[i][1]);
        fputc('\n', out);
    }
}

static void print_note(FILE *out, const struct note *note) {
    print_text(out, note->name);
    fputs(note->is_list ? " = [" : " = ", out);
    for (int i = 0; i < note->count; i++) {
        struct value value = note->values[i];
        fputs(i > 0 ? ", " : "", out);
        if (value.type != VALUE_TEXT) {
            fputs(value.type == VALUE_BLANK ? "(not shown)" : numeral_exact(value).text, out);
            continue;
        }
        const char *quote = note->is_option && !strchr(value.text, ',') ? "" : "\"";
        fputs(quote, out);
        print_text(out, value.text);
        fputs(quote, out);
    }
    fputs(note->is_list ? "]" : "", out);
}

static void print_notes(FILE *out, const struct job_view *job, bool options) {
    int printed = 0;
    for (int i = 0; i < job->note_count; i++) {
        if (job->notes[i].is_option != options)
            continue;
        if (printed++ == 0)
            print_label(out, options ? "options" : "attributes");
        else
            fputs(", ", out);
        print_note(out, &job->notes[i]);
    }
    fputs(printed > 0 ? "\n" : "", out);
}

static void print_shapes(const struct showing *showing) {
    const struct job_view *job = &showing->view.job;
    int printed = 0;
    for (const struct view_field *field = job->fields; field < job->fields + job->field_count; field++) {
        if (field->axes == 0)
            continue;
        if (printed++ == 0)
            print_label(showing->out, showing->view.has_results ? "arrays" : "inputs");
        fprintf(showing->out, "%s%s %s%s", printed > 1 ? ", " : "", field->name,
                strbuf_shape(field->axes, field->shape).text, field->is_shared ? " shared" : "");
    }
    fputs(printed > 0 ? "\n" : "", showing->out);
}

static void print_batch(FILE *out, const struct job_view *job) {
    if (job->grid->axes > 1) {
        print_label(out, "grid");
        fprintf(out, "%s\n", strbuf_shape(job->grid->axes, job->grid->shape).text);
    }
    int printed = 0;
    for (const struct view_field *field = job->fields; field < job->fields + job->field_count; field++) {
        if (field->role != FIELD_LABEL)
            continue;
        if (printed++ == 0)
            print_label(out, "labels");
        fputs(printed > 1 ? ", " : "", out);
        print_text(out, field->name);
    }
    fputs(printed > 0 ? "\n" : "", out);
}

static void print_ranges(FILE *out, const struct job_view *job, const struct job_figures *figures) {
    for (int i = 0; i < job->field_count; i++) {
        if (figures->least[i].type == VALUE_BLANK)
            continue;
        struct number_text least = numeral_rounded(figures->least[i], RANGE_DIGITS);
        struct number_text most = numeral_rounded(figures->most[i], RANGE_DIGITS);
        bool varies = strcmp(least.text, most.text) != 0;
        print_label(out, job->fields[i].name);
        fprintf(out, "%s%s%s\n", NUMERAL(figures->least[i], RANGE_DIGITS), varies ? " to " : "",
                varies ? most.text : "");
    }
}

static void print_details(const struct showing *showing, const struct job_figures *figures) {
    const struct job_view *job = &showing->view.job;
    FILE *out = showing->out;
    print_notes(out, job, true);
    print_notes(out, job, false);
    print_batch(out, job);
    print_shapes(showing);
    if (job->held.count < job->count) {
        print_label(out, "in this shard");
        fputs(strbuf_count(job->held.count, "problem").text, out);
        fprintf(out, "%s\n",
                job->held.count > 0 ? strbuf_format(", from index %" PRId64, job->held.first).text : "");
    }
    if (status_counts_finished(&figures->counts) > 0) {
        print_label(out, "seconds");
        fprintf(out, "%.3g reading, %.3g moving, %.3g computing, %.3g writing\n", job->seconds.read,
                job->seconds.move, job->seconds.compute, job->seconds.write);
    }
    print_ranges(out, job, figures);
}

struct failure_listing {
    int64_t lines, unlisted_problems;
};

static void print_failure(struct showing *showing, const struct failure *failure, void *context) {
    struct failure_listing *listing = context;
    struct range problems = failure->problems;
    if (!showing->request->all && ++listing->lines > MOST_FAILURES) {
        listing->unlisted_problems += problems.count;
        return;
    }
    print_label(showing->out, status_name(failure->status));
    if (problems.count > 1)
        fprintf(showing->out, "problems %" PRId64 " to %" PRId64 ": ", problems.first,
                problems.first + problems.count - 1);
    else if (showing->view.job.batched)
        fprintf(showing->out, "problem %" PRId64 ": ", problems.first);
    print_text(showing->out, failure->cause ? failure->cause : "no cause is recorded");
    fputc('\n', showing->out);
}

static bool print_failures(struct showing *showing) {
    struct failure_listing listing = {0};
    if (!each_failure(showing, print_failure, &listing))
        return false;
    if (listing.unlisted_problems > 0)
        fprintf(showing->out, "  and %s without an answer; --all lists them\n",
                strbuf_count(listing.unlisted_problems, "more problem").text);
    return true;
}

// After the first jobs come only as many more of those with failures, and without their details.
static bool print_job(struct showing *showing, void *context) {
    struct summary *summary = context;
    const struct job_view *job = &showing->view.job;
    bool is_detailed = showing->request->all || summary->all.jobs < MOST_JOBS;
    struct job_figures figures;
    if ((is_detailed && !(view_describe_job(&showing->view) && view_read_seconds(&showing->view))) ||
        !figures_gather(showing, &figures))
        return false;
    summary->all.jobs++;
    summary->by_kind[job->kind].jobs++;
    figures_add(&summary->all.counts, &figures.counts);
    figures_add(&summary->by_kind[job->kind].counts, &figures.counts);
    bool has_failures = figures_failures(&figures.counts) > 0;
    if (!is_detailed && (!has_failures || summary->listed_jobs - MOST_JOBS >= MOST_JOBS))
        return true;
    summary->listed_jobs++;
    fputc('\n', showing->out);
    print_text(showing->out, job->path);
    fprintf(showing->out, ": %s, ", job->schema->kind);
    print_counts(showing, &figures.counts);
    if (is_detailed)
        print_details(showing, &figures);
    return (!has_failures || print_failures(showing)) &&
           (!is_detailed || status_counts_answers(&figures.counts) == 0 || print_results(showing));
}

static void print_total(const struct showing *showing, const struct total *total) {
    fprintf(showing->out, "%s, ", strbuf_count(total->jobs, "job").text);
    print_counts(showing, &total->counts);
}

bool show_summary(struct showing *showing) {
    int kinds = 0;
    while (kind_catalogue.schema(kinds))
        kinds++;
    struct summary summary = {.by_kind = calloc((size_t)kinds + 1, sizeof *summary.by_kind)};
    if (!summary.by_kind)
        return report_error("out of memory for the summary");
    print_origin(showing);
    bool is_shown = each_job(showing, print_job, &summary);
    int64_t unlisted = summary.all.jobs - summary.listed_jobs;
    if (is_shown) {
        if (unlisted > 0)
            fprintf(showing->out, "\nand %s; --all lists every job, and --only GLOB some\n",
                    strbuf_count(unlisted, "more job").text);
        fputs("\nin all: ", showing->out);
        print_total(showing, &summary.all);
    }
    for (int kind = 0; is_shown && unlisted > 0 && kind < kinds; kind++) {
        if (summary.by_kind[kind].jobs == 0 || summary.by_kind[kind].jobs == summary.all.jobs)
            continue;
        print_label(showing->out, kind_catalogue.schema(kind)->kind);
        print_total(showing, &summary.by_kind[kind]);
    }
    free(summary.by_kind);
    return is_shown;
}
