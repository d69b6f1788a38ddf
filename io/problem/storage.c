#include "io/problem/storage.h"

#include "io/h5/chunks.h"
#include "io/h5/virtual.h"
#include "io/problem/encoding.h"
#include "util/stop.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

void links_watch_holder(struct watch *watch, hid_t object) {
    char path[PATH_MAX] = "";
    H5Fget_name(object, path, sizeof path);
    watch_file(watch, path);
}

struct route {
    struct watch *watch;
    bool has_left; // the file in which it starts
};

// HDF5 tells where the link lies, but not where it will find the target.
// NOLINTNEXTLINE(readability-non-const-parameter): the type is HDF5's
static herr_t note_link(const char *file, const char *group, const char *target_file, const char *target,
                        unsigned *flags, hid_t access, void *context) {
    struct route *route = context;
    (void)group, (void)target_file, (void)target, (void)flags, (void)access;
    if (route->has_left)
        watch_file(route->watch, file);
    route->has_left = true;
    return 0;
}

void links_watch_route(struct watch *watch, hid_t location, const char *name) {
    struct route route = {watch};
    hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(access, note_link, &route);
    hid_t object = H5Oopen(location, name, access);
    if (object >= 0 && route.has_left)
        links_watch_holder(watch, object);
    if (object >= 0)
        H5Oclose(object);
    H5Pclose(access);
}

// An input or option that is being checked.
struct inquiry {
    const struct job_record *record;
    const char *name;
    const struct item *item;
    const struct guard *guard;
    struct source *source; // this and the next are NULL for an option
    struct source_files *files;
    bool has_hole;
};

// Its own dataset, or one that it draws on.
struct part {
    const struct item *item;
    hid_t wanted;        // the elements that it takes from there
    const char *subject; // of a message: nothing, or "is a virtual dataset whose source a.h5:/x "
    int depth;
    hid_t creation;
};

static bool is_unguarded(const struct inquiry *inquiry, const struct part *part) {
    char file[PATH_MAX] = "";
    H5Fget_name(part->item->id, file, sizeof file);
    const struct guarded *guarded = guard_find(inquiry->guard, file);
    return !guarded || job_error(inquiry->record, inquiry->name, "lies in %s, which %s would replace",
                                 guarded->path, guarded->content);
}

static bool has_filters(const struct inquiry *inquiry, const struct part *part) {
    for (int i = 0; i < H5Pget_nfilters(part->creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(part->creation, (unsigned)i, NULL, &(size_t){0}, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return job_error(inquiry->record, inquiry->name,
                             "%sneeds the HDF5 filter %s (number %d), which is not installed; set "
                             "HDF5_PLUGIN_PATH to the folder of its plugin, or save it with gzip or without "
                             "compression",
                             part->subject, name, filter);
    }
    return true;
}

static bool is_decodable(const struct inquiry *inquiry, const struct part *part) {
    struct encoded dataset = {inquiry->record, inquiry->name, part->subject, part->item, part->creation};
    return !inquiry->source || (part->depth == 0 ? encoding_describe(&dataset, inquiry->source)
                                                 : encoding_adopt(&dataset, inquiry->item, inquiry->source));
}

// With a fill time of "never", HDF5 leaves the reader's memory as it was.
static bool is_filled(hid_t creation) {
    H5D_fill_value_t fill = H5D_FILL_VALUE_DEFAULT;
    H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
    H5Pfill_value_defined(creation, &fill);
    H5Pget_fill_time(creation, &time);
    return fill == H5D_FILL_VALUE_USER_DEFINED && time != H5D_FILL_TIME_NEVER;
}

static bool may_have_holes(const struct inquiry *inquiry, const struct part *part) {
    return inquiry->has_hole || H5Sget_select_npoints(part->wanted) == 0 ||
           (is_filled(part->creation) && !fill_passes_for_data(part->item, part->creation));
}

static bool report_hole(struct inquiry *inquiry, const struct part *part, struct strbuf where) {
    inquiry->has_hole = true;
    return job_objection(inquiry->record, inquiry->name,
                         "%swas never written%s; write it, or create the dataset with a fill value "
                         "(fillvalue in h5py) if that is meant",
                         part->subject, where.text);
}

static bool is_written(struct inquiry *inquiry, const struct part *part) {
    if (is_bare_dimension(part->item))
        return job_objection(inquiry->record, inquiry->name,
                             "%sis a NetCDF dimension, whose values were never written; rename the dimension",
                             part->subject);
    if (may_have_holes(inquiry, part))
        return true;
    if (H5Pget_layout(part->creation) != H5D_CHUNKED)
        return H5Dget_storage_size(part->item->id) > 0 || report_hole(inquiry, part, (struct strbuf){""});
    hid_t hole = chunks_first_unwritten(part->item, part->wanted);
    if (hole < 0)
        return true;
    struct strbuf where = strbuf_format(" at %s", selection_first_block(hole).text);
    H5Sclose(hole);
    return report_hole(inquiry, part, where);
}

// One mapping of a virtual dataset.
struct mapping {
    const struct part *view;
    hid_t place, taken; // selections of the view, and of each source
};

// What the wanted elements of the view take from a source.
static hid_t wanted_of_source(const struct part *view, hid_t place, hid_t taken) {
    hid_t wanted = H5I_INVALID_HID;
#if H5_VERSION_GE(1, 10, 7)
    if (H5Sget_select_type(view->wanted) != H5S_SEL_ALL &&
        H5Sget_select_npoints(place) == H5Sget_select_npoints(taken))
        wanted = H5Sselect_project_intersection(place, taken, view->wanted);
#else
    (void)view;
    (void)place;
#endif
    return wanted < 0 ? H5Scopy(taken) : wanted;
}

static bool check_part(struct inquiry *inquiry, struct part part);

// The source fills those slices of the mapping's place, if that is unlimited.
static bool check_source(struct inquiry *inquiry, const struct mapping *mapping,
                         const struct virtual_source *source, struct range slices) {
    const char *subject = source->subject;
    const struct item *item = &source->item;
    hid_t place = selection_within(mapping->place, mapping->view->item, slices);
    hid_t taken = selection_within(mapping->taken, item, (struct range){0, slices.count});
    bool fits = taken >= 0 && H5Sget_select_npoints(taken) >= H5Sget_select_npoints(place);
    hid_t wanted = fits ? wanted_of_source(mapping->view, place, taken) : H5Screate(H5S_NULL);
    bool sound = check_part(inquiry, (struct part){item, wanted, subject, mapping->view->depth + 1}) &&
                 (fits || inquiry->has_hole ||
                  job_objection(inquiry->record, inquiry->name,
                                "%shas shape %s, so part of what is taken from it was never written; "
                                "write it, or map less of it",
                                subject, strbuf_shape(item->axes, item->shape).text));
    inquiry->has_hole |= !fits;
    H5Sclose(wanted);
    H5Sclose(taken);
    H5Sclose(place);
    return sound;
}

static bool open_source(const struct inquiry *inquiry, const struct part *view, size_t mapping, int64_t block,
                        struct virtual_source *source) {
    if (!virtual_source_open(source, view->item, view->creation, mapping, block)) {
        virtual_source_close(source);
        return false;
    }
    if (strcmp(source->file, ".") != 0)
        links_watch_holder(inquiry->guard->watch, source->opened);
    links_watch_route(inquiry->guard->watch, source->opened, source->object);
    if (inquiry->files)
        source_files_add(inquiry->files, source);
    return true;
}

// Returns how many slices of an unlimited place they fill, or -1 after a fault.
static int64_t check_sources(struct inquiry *inquiry, const struct mapping *mapping, size_t number) {
    const struct part *view = mapping->view;
    int64_t room = selection_slices_within(mapping->place, view->item);
    int64_t filled = 0;
    for (int64_t block = 0; !stop_is_overdue(); block++) {
        struct virtual_source source;
        if (!open_source(inquiry, view, number, block, &source)) {
            if (source.is_of_series)
                return filled;
            job_error(inquiry->record, inquiry->name,
                      "is a virtual dataset whose source %s:%s is missing; restore it, or name its folder in "
                      "HDF5_VDS_PREFIX",
                      source.file, source.object);
            return -1;
        }
        int64_t slices = source.is_of_series ? selection_slices_per_block(mapping->place)
                                             : selection_slices_within(mapping->taken, &source.item);
        slices = max_size(min_size(slices, room - filled), 0);
        bool sound = check_source(inquiry, mapping, &source, (struct range){filled, slices});
        virtual_source_close(&source);
        filled += slices;
        if (!sound || !source.is_of_series || filled >= room)
            return sound ? filled : -1;
    }
    return -1;
}

// Takes what the mapping covers out of the gaps.
static bool check_mapping(struct inquiry *inquiry, const struct part *view, size_t number, hid_t gaps) {
    struct mapping mapping = {view, H5Pget_virtual_vspace(view->creation, number),
                              H5Pget_virtual_srcspace(view->creation, number)};
    int64_t slices = check_sources(inquiry, &mapping, number);
    if (slices >= 0 && H5Sget_select_npoints(gaps) > 0) {
        hid_t covered = selection_within(mapping.place, view->item, (struct range){0, slices});
        selection_subtract(gaps, covered);
        H5Sclose(covered);
    }
    H5Sclose(mapping.taken);
    H5Sclose(mapping.place);
    return slices >= 0;
}

// HDF5 reads a gap, and a source that it cannot find, as the view's fill value.
static bool check_view(struct inquiry *inquiry, const struct part *view) {
    if (!virtual_depth_fits(inquiry->record, inquiry->name, view->depth))
        return false;
    size_t count = 0;
    H5Pget_virtual_count(view->creation, &count);
    size_t *order = virtual_mappings_in_order(view->item, view->creation, count); // keeps the gaps simple
    if (!order)
        return job_error(inquiry->record, inquiry->name, "out of memory for its virtual sources");
    hid_t gaps = may_have_holes(inquiry, view) ? H5Screate(H5S_NULL) : H5Scopy(view->wanted);
    bool sound = true;
    for (size_t i = 0; sound && i < count; i++)
        sound = check_mapping(inquiry, view, order[i], gaps);
    if (sound && !inquiry->has_hole && H5Sget_select_npoints(gaps) > 0)
        sound = report_hole(
            inquiry, view,
            strbuf_format(" at %s, which no virtual source covers", selection_first_block(gaps).text));
    H5Sclose(gaps);
    free(order);
    return sound;
}

static bool check_part(struct inquiry *inquiry, struct part part) {
    part.creation = H5Dget_create_plist(part.item->id);
    bool sound = is_unguarded(inquiry, &part) &&
                 storage_is_internal(inquiry->record, inquiry->name, part.subject, part.creation) &&
                 is_decodable(inquiry, &part) &&
                 (H5Pget_layout(part.creation) == H5D_VIRTUAL
                      ? check_view(inquiry, &part)
                      : has_filters(inquiry, &part) && is_written(inquiry, &part));
    H5Pclose(part.creation);
    return sound;
}

bool storage_check_input(const struct job_record *record, const char *name, const struct item *item,
                         const struct guard *guard, struct source *source, struct source_files *files) {
    if (item->attribute || item_is_plain(item))
        return true;
    hid_t all = selection_of_all(item);
    bool sound =
        check_part(&(struct inquiry){record, name, item, guard, source, files}, (struct part){item, all, ""});
    H5Sclose(all);
    return sound;
}

bool storage_check(const struct job_record *record, const char *name, const struct item *item,
                   const struct guard *guard) {
    return storage_check_input(record, name, item, guard, NULL, NULL);
}
