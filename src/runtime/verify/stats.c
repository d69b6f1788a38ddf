#include "runtime/verify/stats.h"

#include "util/stop.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_TOLD_OF_JOB = 32 };

bool ledger_open(struct ledger *ledger, const char *result_path) {
    size_t count = 0;
    while (kinds[count])
        count++;
    *ledger = (struct ledger){result_path, calloc(count + 1, sizeof *ledger->kinds)};
    return ledger->kinds || report_error("%s: out of memory", result_path);
}

void ledger_close(struct ledger *ledger) {
    free(ledger->kinds);
}

void findings_count_add(struct findings_count *count, const struct audit *audit) {
    const struct audit_finding *findings = kind_of(audit->job)->verifier->findings;
    bool is_unchecked = false;
    for (int finding = 0; audit->findings >> finding; finding++) {
        bool is_found = audit->findings >> finding & 1;
        count->by_finding[finding] += is_found;
        is_unchecked |= is_found && findings[finding].assurance == UNCHECKED;
    }
    count->sound++;
    count->unchecked += is_unchecked;
}

void ledger_add_sound(struct ledger *ledger, const struct job *job, const struct findings_count *count) {
    ledger->kinds[job->kind].sound += count->sound;
    ledger->kinds[job->kind].unchecked += count->unchecked;
    for (int finding = 0; finding < MAX_FINDINGS; finding++)
        ledger->kinds[job->kind].by_finding[finding] += count->by_finding[finding];
}

void ledger_add_flawed(struct ledger *ledger, const struct job_record *record, int64_t problem,
                       const struct audit *audit) {
    bool is_wrong = audit->state == AUDIT_WRONG;
    if (!is_wrong && stop_is_requested())
        return;
    *(is_wrong ? &ledger->wrong : &ledger->abandoned) += 1;
    ledger->told_of_job = ledger->last_job == record ? ledger->told_of_job : 0;
    ledger->last_job = record;
    if (ledger->told_of_job == MOST_TOLD_OF_JOB)
        return;
    ledger->told++;
    ledger->told_of_job++;
    struct job_record place = {.file = ledger->result_path, .path = record->path};
    int array = audit->flawed_array;
    const char *name = array == NO_ARRAY    ? NULL
                       : array < MAX_INPUTS ? record->schema->inputs[array].name
                                            : record->schema->outputs[array - MAX_INPUTS].name;
    struct phrase which =
        record->job.batched ? phrase_format("problem %" PRId64, problem) : phrase_format("the problem");
    job_error(&place, name, "%s (%s %s)", audit->flaw.text, which.text,
              is_wrong ? "has a wrong result" : "is not checked");
}

static void report_kind(const struct kind *kind, const struct findings_count *count) {
    static const char *const labels[] = {
        [PROVED] = "proved", [PROBABLE] = "tested", [UNPROVED] = "not proved", [UNCHECKED] = "not proved"};
    if (count->sound > 0)
        report_info("%s, %s:", kind->schema.kind, phrase_count(count->sound, "answer").text);
    int width = snprintf(NULL, 0, "%" PRId64, count->sound);
    for (int i = 0; i < MAX_FINDINGS; i++) {
        const struct audit_finding *finding = &kind->verifier->findings[i];
        if (count->by_finding[i] == 0)
            continue;
        report_info("  %-10s  %*" PRId64 "  %s", labels[finding->assurance], width, count->by_finding[i],
                    finding->text);
    }
}

static bool has_used_chance(const struct ledger *ledger) {
    for (int kind = 0; kinds[kind]; kind++)
        for (int i = 0; i < MAX_FINDINGS; i++)
            if (ledger->kinds[kind].by_finding[i] > 0 &&
                kinds[kind]->verifier->findings[i].assurance == PROBABLE)
                return true;
    return false;
}

static void report_unchecked(const struct ledger *ledger, int64_t count, bool must_check_all) {
    struct phrase news = phrase_format("%s %s unchecked: no flaw was found, but some outputs",
                                       phrase_count(count, "answer").text, count == 1 ? "is" : "are");
    if (must_check_all)
        report_error("%s: %s %s", ledger->result_path, news.text,
                     "cannot be tested, for want of memory or of precision");
    else
        report_warning(
            "%s: %s were not tested; verify --recompute always tests them, far more slowly than run",
            ledger->result_path, news.text);
}

bool ledger_report(const struct ledger *ledger, bool must_check_all, double seconds) {
    int64_t sound = 0;
    int64_t unchecked = 0;
    for (int kind = 0; kinds[kind]; kind++) {
        report_kind(kinds[kind], &ledger->kinds[kind]);
        sound += ledger->kinds[kind].sound;
        unchecked += ledger->kinds[kind].unchecked;
    }
    if (has_used_chance(ledger))
        report_info("tested: a wrong result passes with a chance below 2^-%d", MISS_BITS);
    int64_t untold = ledger->wrong + ledger->abandoned - ledger->told;
    if (untold > 0)
        report_error("and %s wrong or not checked", phrase_count(untold, "more problem").text);
    if (unchecked > 0)
        report_unchecked(ledger, unchecked, must_check_all);
    struct phrase summary =
        phrase_format("%" PRId64 " passed, %" PRId64 " wrong", sound - unchecked, ledger->wrong);
    if (unchecked + ledger->abandoned > 0)
        phrase_append(&summary, ", %" PRId64 " unchecked", unchecked + ledger->abandoned);
    if (ledger->unanswered > 0)
        phrase_append(&summary, ", %" PRId64 " without an answer", ledger->unanswered);
    report_info("%s: verified in %.2f s: %s", ledger->result_path, seconds, summary.text);
    return ledger->wrong + ledger->abandoned + ledger->unanswered + (must_check_all ? unchecked : 0) == 0;
}
