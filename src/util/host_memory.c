#include "util/host_memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The line of a file that starts with this label holds a number of bytes.
struct figure {
    const char *file, *label;
};

static const struct hierarchy {
    const char *controller; // as /proc/self/cgroup lists it
    const char *mount;
    struct figure limits[2], uses[2];
} hierarchies[] = {
    // Version 2. Past memory.high a process all but stands still.
    {"",
     "/sys/fs/cgroup",
     {{"memory.max", ""}, {"memory.high", ""}},
     {{"memory.stat", "anon "}, {"memory.stat", "shmem "}}},
    // Version 1, which also tells of limits above a container's root.
    {"memory",
     "/sys/fs/cgroup/memory",
     {{"memory.limit_in_bytes", ""}, {"memory.stat", "hierarchical_memory_limit "}},
     {{"memory.stat", "total_rss "}, {"memory.stat", "total_shmem "}}},
};

static int64_t read_figure(const char *folder, struct figure figure, int64_t otherwise) {
    char path[PATH_MAX];
    FILE *file =
        snprintf(path, sizeof path, "%s/%s", folder, figure.file) < PATH_MAX ? fopen(path, "r") : NULL;
    if (!file)
        return otherwise;
    int64_t bytes = otherwise;
    size_t start = strlen(figure.label);
    for (char line[128]; fgets(line, sizeof line, file);)
        if (strncmp(line, figure.label, start) == 0 && line[start] >= '0' && line[start] <= '9') // not "max"
            bytes = strtoll(line + start, NULL, 10);
    fclose(file);
    return bytes;
}

static int64_t installed_bytes(void) {
    return size_mul(sysconf(_SC_PHYS_PAGES), sysconf(_SC_PAGESIZE));
}

static void add_cgroup(struct host_memory *memory, const struct hierarchy *hierarchy, const char *folder) {
    int64_t limit = min_size(read_figure(folder, hierarchy->limits[0], INT64_MAX),
                             read_figure(folder, hierarchy->limits[1], INT64_MAX));
    struct stat identity;
    if (limit >= installed_bytes() || memory->cgroup_count == MOST_CGROUPS || stat(folder, &identity) != 0)
        return;
    int64_t used =
        size_add(read_figure(folder, hierarchy->uses[0], 0), read_figure(folder, hierarchy->uses[1], 0));
    memory->cgroups[memory->cgroup_count++] = (struct cgroup){identity.st_ino, max_size(limit - used, 0)};
}

// A container may have its own group at the mount's root, and no folder for the path that names it.
static void add_with_ancestors(struct host_memory *memory, const struct hierarchy *hierarchy,
                               const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", hierarchy->mount, strcmp(path, "/") == 0 ? "" : path);
    for (; strlen(folder) >= strlen(hierarchy->mount); *strrchr(folder, '/') = 0)
        add_cgroup(memory, hierarchy, folder);
}

static bool lists(char *controllers, const char *wanted) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

static void add_cgroups(struct host_memory *memory, const struct hierarchy *hierarchy) {
    FILE *file = fopen("/proc/self/cgroup", "r");
    if (!file)
        return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) { // NUMBER:CONTROLLERS:PATH
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (rest && lists(controllers, hierarchy->controller))
            add_with_ancestors(memory, hierarchy, strsep(&rest, "\n"));
    }
    fclose(file);
}

static int64_t slurm_number(const char *name) {
    const char *text = getenv(name);
    return text ? max_size(strtoll(text, NULL, 10), 0) : 0;
}

// Or 0. A job has only one of the three.
static int64_t granted_mebibytes(void) {
    return max_size(
        slurm_number("SLURM_MEM_PER_NODE"),
        max_size(size_mul(slurm_number("SLURM_MEM_PER_CPU"), slurm_number("SLURM_CPUS_ON_NODE")),
                 size_mul(slurm_number("SLURM_MEM_PER_GPU"), slurm_number("SLURM_GPUS_ON_NODE"))));
}

struct host_memory host_memory_find(void) {
    int64_t granted = size_mul(granted_mebibytes(), MIB);
    struct host_memory memory = {min_size(granted > 0 ? granted : INT64_MAX, installed_bytes())};
    for (int i = 0; i < COUNT_OF(hierarchies); i++)
        add_cgroups(&memory, &hierarchies[i]);
    return memory;
}

int64_t host_memory_alone(void) {
    struct host_memory memory = host_memory_find();
    int64_t bytes = memory.on_node;
    for (int i = 0; i < memory.cgroup_count; i++)
        bytes = min_size(bytes, memory.cgroups[i].room);
    return bytes;
}
