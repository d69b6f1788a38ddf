#include "io/h5/links.h"

#include <limits.h>

struct watch *links_start_watch(hid_t file, const char *path) {
    hid_t access = H5Fget_access_plist(file);
    void *handle = NULL;
    bool is_plain = H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(file, access, &handle) >= 0;
    H5Pclose(access);
    return watch_start(path, is_plain ? *(int *)handle : -1);
}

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
