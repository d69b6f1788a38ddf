#include "io/result/header.h"

#include "io/problem/attributes.h"
#include "io/problem/options.h"
#include "io/result/causes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char VERSION[] = "format_version";
static const char RELEASE[] = "quintet_version";
static const char DIGEST[] = "quintet_input_digest";
static const char SHARD[] = "quintet_shard";
static const char HELD[] = "quintet_shard_problems";

bool result_header_write(hid_t file, const struct provenance *provenance, const struct digest *digest) {
    return attribute_write_integer(file, VERSION, FORMAT_VERSION) &&
           attribute_write_text(file, RELEASE, provenance->version) &&
           attribute_write_text(file, "command_line", provenance->command_line) &&
           attribute_write_integer(file, "ranks", provenance->ranks) &&
           attribute_write_text(file, "devices", provenance->devices) &&
           attribute_write_text(file, DIGEST, digest->text);
}

bool result_header_write_shard(hid_t file, struct shard shard, const struct problem_file *problems) {
    struct range *held = calloc((size_t)problems->job_count, sizeof *held);
    for (int64_t i = 0; held && i < problems->job_count; i++)
        held[i] = problems->jobs[i].held;
    bool written =
        held && attribute_write_integers(file, SHARD, 1, (hsize_t[]){2}, &shard) &&
        attribute_write_integers(file, HELD, 2, (hsize_t[]){(hsize_t)problems->job_count, 2}, held);
    free(held);
    return written;
}

bool result_header_has(const char *attribute, bool is_shard) {
    static const char *const names[] = {VERSION,   RELEASE, "command_line",  "ranks",
                                        "devices", DIGEST,  CAUSES_ATTRIBUTE};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(attribute, names[i]) == 0)
            return true;
    return is_shard && (strcmp(attribute, SHARD) == 0 || strcmp(attribute, HELD) == 0);
}

bool result_header_exists(hid_t file) {
    return H5Aexists(file, VERSION) > 0 && H5Aexists(file, RELEASE) > 0;
}

static bool read_text(hid_t file, const char *name, char *into, size_t size) {
    char *text = text_of(file, name, true);
    bool found = text != NULL;
    snprintf(into, size, "%s", found ? text : "");
    free(text);
    return found;
}

static bool read_shard(struct result_header *header) {
    struct item item;
    header->job_count = item_open(&item, header->file, HELD, true) ? item.elements / 2 : 0;
    item_close(&item);
    header->held = calloc((size_t)header->job_count + 1, sizeof *header->held);
    return header->held && attribute_read_integers(header->file, SHARD, 2, &header->shard) &&
           attribute_read_integers(header->file, HELD, 2 * header->job_count, header->held) &&
           header->shard.index >= 0 && header->shard.index < header->shard.count;
}

bool result_header_open(struct result_header *header, const char *path, const char *used) {
    hdf_start_thread();
    *header = (struct result_header){.file = hdf_open_for_reading(path)};
    if (header->file < 0)
        return false;
    int64_t version = 0;
    if (!attribute_read_integers(header->file, VERSION, 1, &version))
        return report_error("%s: is no result file of quintet's, and cannot be %s", path,
                            used ? used : "read");
    if (version != FORMAT_VERSION)
        return report_error("%s: has format version %" PRId64 ", and this quintet knows only %d", path,
                            version, FORMAT_VERSION);
    if (!read_text(header->file, DIGEST, header->digest.text, sizeof header->digest.text) && used)
        return report_error(
            "%s: cannot be %s, because the quintet that wrote it did not record what its input held", path,
            used);
    attribute_read_integers(header->file, "ranks", 1, &header->ranks);
    read_text(header->file, "devices", header->devices.text, sizeof header->devices.text);
    return H5Aexists(header->file, SHARD) <= 0 || read_shard(header) ||
           report_error("%s: the attributes %s and %s are damaged", path, SHARD, HELD);
}

void result_header_close(struct result_header *header) {
    if (header->file > 0)
        H5Fclose(header->file);
    free(header->held);
    *header = (struct result_header){0};
}
