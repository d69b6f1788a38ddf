#include "io/result/shard_set.h"

#include "io/result/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// What the first good shard says, and the others must too.
struct model {
    const char *path;
    struct digest digest;
    int64_t count;
};

static bool belongs(struct model *model, const char *path, const struct result_reader *reader) {
    if (reader->shard.count == 0)
        return report_error("%s: is not a shard; merge joins the results of runs with --shard", path);
    if (!model->path)
        *model = (struct model){path, reader->digest, reader->shard.count};
    if (reader->digest.is_outline != model->digest.is_outline)
        return report_error(
            "%s: is foreign: it comes from a different input than %s, or from another release", path,
            model->path);
    if (strcmp(reader->digest.text, model->digest.text) != 0)
        return report_error("%s: is foreign: it comes from a different input than %s", path, model->path);
    return reader->shard.count == model->count ||
           report_error("%s: is foreign: it is one of %s, and %s is one of %" PRId64, path,
                        strbuf_count(reader->shard.count, "shard").text, model->path, model->count);
}

static bool add(struct shard_set *set, struct model *model, const char *path, const struct guard *guard) {
    const struct guarded *guarded = guard_find(guard, path);
    if (guarded)
        return report_error("%s: is one of the shards, which %s would replace", guarded->path,
                            guarded->content);
    struct result_reader *reader = results_open(path, "merged", NULL);
    bool good = reader && belongs(model, path, reader);
    if (good) {
        set->shards[set->count++] = (struct listed_shard){path, reader->shard.index};
        set->ranks = size_add(set->ranks, max_size(reader->provenance.ranks, 0));
        const char *devices = reader->provenance.devices;
        if (devices && !strstr(set->devices.text, devices))
            strbuf_append(&set->devices, "%s%s", set->devices.text[0] ? "; " : "", devices);
    }
    results_close(reader);
    return good;
}

static int by_index(const void *left, const void *right) {
    const struct listed_shard *a = left;
    const struct listed_shard *b = right;
    return a->index != b->index ? (a->index > b->index) - (a->index < b->index) : strcmp(a->path, b->path);
}

static bool has_each_once(const struct shard_set *set, int64_t wanted) {
    struct strbuf missing = {""}; // as sbatch --array takes them
    bool repeats = false;
    for (int64_t i = 0, next = 0; i <= set->count; i++) {
        int64_t index = i < set->count ? set->shards[i].index : wanted;
        if (index < next)
            repeats = !report_error("%s: repeats shard %" PRId64 "/%" PRId64 ", which %s already is",
                                    set->shards[i].path, index, wanted, set->shards[i - 1].path);
        if (index > next)
            strbuf_append(&missing, "%s%" PRId64, missing.text[0] ? "," : "", next);
        if (index > size_add(next, 1))
            strbuf_append(&missing, "-%" PRId64, index - 1);
        next = size_add(index, 1);
    }
    if (missing.text[0])
        return report_error("of the %s, these are missing: %s", strbuf_count(wanted, "shard").text,
                            missing.text);
    return !repeats;
}

bool shard_set_read(struct shard_set *set, char *const *paths, int64_t count, const struct guard *guard) {
    *set = (struct shard_set){calloc((size_t)count, sizeof *set->shards)};
    if (!set->shards)
        return report_error("out of memory for the list of shards");
    struct model model = {0};
    bool good = true;
    for (int64_t i = 0; i < count; i++)
        good &= add(set, &model, paths[i], guard);
    qsort(set->shards, (size_t)set->count, sizeof *set->shards, by_index);
    return good && has_each_once(set, model.count);
}
