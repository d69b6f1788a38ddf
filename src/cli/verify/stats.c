#include "cli/verify/verification.h"

#include "jobs/common/tools/tools.h"
#include "util/stop.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_TOLD_OF_JOB = 32 };

bool verify_stats_open(struct verify_stats *stats, const char *result_path) {
    size_t count = 0;
    while (kinds[count])
        count++;
    *stats = (struct verify_stats){result_path, calloc(count + 1, sizeof *stats->kinds)};
    return stats->kinds || report_error("%s: out of memory", result_path);
}

void verify_stats_close(struct verify_stats *stats) {
    free(stats->kinds);
}

void findings_count_add(struct findings_count *count, const struct verify_context *ctx) {
    const struct verify_finding *findings = job_tools(ctx->job)->verifier->findings;
    bool is_unchecked = false;
    for (int finding = 0; ctx->findings >> finding; finding++) {
        bool is_found = ctx->findings >> finding & 1;
        count->by_finding[finding] += is_found;
        is_unchecked |= is_found && findings[finding].assurance == UNCHECKED;
    }
    count->sound++;
    count->unchecked += is_unchecked;
}

void verify_stats_add_sound(struct verify_stats *stats, const struct job *job,
                            const struct findings_count *count) {
    stats->kinds[job->kind].sound += count->sound;
    stats->kinds[job->kind].unchecked += count->unchecked;
    for (int finding = 0; finding < MAX_FINDINGS; finding++)
        stats->kinds[job->kind].by_finding[finding] += count->by_finding[finding];
}

void verify_stats_add_flawed(struct verify_stats *stats, const struct job_record *record, int64_t problem,
                             const struct verify_context *ctx) {
    bool is_wrong = ctx->state == VERIFY_WRONG;
    if (!is_wrong && stop_is_requested())
        return;
    *(is_wrong ? &stats->wrong : &stats->abandoned) += 1;
    stats->told_of_job = stats->last_job == record ? stats->told_of_job : 0;
    stats->last_job = record;
    if (stats->told_of_job == MOST_TOLD_OF_JOB)
        return;
    stats->told++;
    stats->told_of_job++;
    struct job_record place = {.file = stats->result_path, .path = record->path};
    int array = ctx->flawed_array;
    const char *name = array == NO_ARRAY    ? NULL
                       : array < MAX_INPUTS ? record->schema->inputs[array].name
                                            : record->schema->outputs[array - MAX_INPUTS].name;
    struct strbuf which =
        record->job.batched ? strbuf_format("problem %" PRId64, problem) : strbuf_format("the problem");
    job_error(&place, name, "%s (%s %s)", ctx->flaw.text, which.text,
              is_wrong ? "has a wrong result" : "is not checked");
}

static void report_kind(const struct kind *kind, const struct findings_count *count) {
    static const char *const labels[] = {
        [PROVED] = "proved", [PROBABLE] = "tested", [UNPROVED] = "not proved", [UNCHECKED] = "not proved"};
    if (count->sound > 0)
        report_info("%s, %s:", kind->schema.kind, strbuf_count(count->sound, "answer").text);
    int width = snprintf(NULL, 0, "%" PRId64, count->sound);
    for (int i = 0; i < MAX_FINDINGS; i++) {
        const struct verify_finding *finding = &tools_of(kind)->verifier->findings[i];
        if (count->by_finding[i] == 0)
            continue;
        report_info("  %-10s  %*" PRId64 "  %s", labels[finding->assurance], width, count->by_finding[i],
                    finding->text);
    }
}

static bool has_used_chance(const struct verify_stats *stats) {
    for (int kind = 0; kinds[kind]; kind++)
        for (int i = 0; i < MAX_FINDINGS; i++)
            if (stats->kinds[kind].by_finding[i] > 0 &&
                tools_of(kinds[kind])->verifier->findings[i].assurance == PROBABLE)
                return true;
    return false;
}

static void report_unchecked(const struct verify_stats *stats, int64_t count, bool must_check_all) {
    struct strbuf news = strbuf_format("%s %s unchecked: no flaw was found, but some outputs",
                                       strbuf_count(count, "answer").text, count == 1 ? "is" : "are");
    if (must_check_all)
        report_error("%s: %s %s", stats->result_path, news.text,
                     "cannot be tested, for want of memory or of precision");
    else
        report_warning(
            "%s: %s were not tested; verify --recompute always tries harder, far more slowly than run",
            stats->result_path, news.text);
}

bool verify_stats_report(const struct verify_stats *stats, bool must_check_all, double seconds) {
    int64_t sound = 0;
    int64_t unchecked = 0;
    for (int kind = 0; kinds[kind]; kind++) {
        report_kind(kinds[kind], &stats->kinds[kind]);
        sound += stats->kinds[kind].sound;
        unchecked += stats->kinds[kind].unchecked;
    }
    if (has_used_chance(stats))
        report_info("tested: a wrong result passes with a chance below 2^-%d", MISS_BITS);
    int64_t untold = stats->wrong + stats->abandoned - stats->told;
    if (untold > 0)
        report_error("and %s wrong or not checked", strbuf_count(untold, "more problem").text);
    if (unchecked > 0)
        report_unchecked(stats, unchecked, must_check_all);
    struct strbuf summary =
        strbuf_format("%" PRId64 " passed, %" PRId64 " wrong", sound - unchecked, stats->wrong);
    if (unchecked + stats->abandoned > 0)
        strbuf_append(&summary, ", %" PRId64 " unchecked", unchecked + stats->abandoned);
    if (stats->unanswered > 0)
        strbuf_append(&summary, ", %" PRId64 " without an answer", stats->unanswered);
    report_info("%s: verified in %.2f s: %s", stats->result_path, seconds, summary.text);
    return stats->wrong + stats->abandoned + stats->unanswered + (must_check_all ? unchecked : 0) == 0;
}
