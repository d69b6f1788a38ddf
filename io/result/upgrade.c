// Giving a result file the causes and digests that it lacks, before it is resumed. That is done in a copy,
// since a kill would spoil a file whose structure is changing.
#include "io/h5/raw.h"
#include "io/result/reader.h"
#include "io/result/state.h"
#include "util/report.h"
#include "util/stop.h"

#include <sys/sendfile.h>

static int copy_file(int to, int from) {
    int64_t bytes = lseek(from, 0, SEEK_END);
    stage_begin("upgrading", NULL, bytes);
    for (off_t done = 0; done < bytes && !stop_is_overdue(); stage_reach(done)) {
        ssize_t count = sendfile(to, from, &done, 64 * MIB);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0 ? ENODATA : errno;
    }
    return 0;
}

static bool add_column(hid_t group, const struct job_record *record, int array, int64_t *origin) {
    struct column column = column_of(record, array);
    if (H5Lexists(group, column.name, H5P_DEFAULT) > 0)
        return true;
    if (column.extent == HELD_NONE)
        return column_create_view(group, record->path, &column);
    hsize_t shape[MAX_AXES];
    int axes = column_stored_shape(&column, shape);
    hid_t space = H5Screate_simple(axes, shape, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_ALLOC);
    hid_t dataset = H5Dcreate2(group, column_stored_name(&column).text, column.type, space, H5P_DEFAULT,
                               creation, H5P_DEFAULT);
    *origin = column_origin(&column, (int64_t)H5Dget_offset(dataset));
    H5Pclose(creation);
    H5Sclose(space);
    return dataset >= 0 && H5Dclose(dataset) >= 0 && column_create_view(group, record->path, &column);
}

static bool add_columns(struct result_file *file) {
    const struct output_lock *output_lock = file->request.output_lock;
    hid_t draft = result_layout_open(output_lock, file->request.shard.count > 0);
    if (draft < 0)
        return false;
    bool done = H5Aexists(draft, OLD_CAUSES_ATTRIBUTE) <= 0 || H5Adelete(draft, OLD_CAUSES_ATTRIBUTE) >= 0;
    for (int64_t i = 0; done && i < file->problems->job_count && !stop_is_overdue(); i++) {
        const struct job_record *record = &file->problems->jobs[i];
        hid_t group = H5Gopen2(draft, record->path, H5P_DEFAULT);
        for (int array = RESULT_CAUSE; done && array <= RESULT_DIGEST; array++)
            done = add_column(group, record, array, &file->offsets[i].arrays[array]);
        H5Gclose(group);
    }
    done &= H5Fclose(draft) >= 0;
    return (done || report_error("%s: cannot be written: %s", output_lock->path, hdf_cause().text)) &&
           !stop_is_overdue();
}

static bool copy_causes(struct result_file *file, struct result_reader *old,
                        const struct job_record *record) {
    if (record->held.count == 0)
        return true;
    bool done = results_open_job(old, record) && results_open_array(old, RESULT_STATUS);
    for (int64_t first = record->held.first, end = first + record->held.count; done && first < end;
         first += CAUSE_WINDOW) {
        int error = 0;
        done = results_copy_causes(old, (struct range){first, min_size(CAUSE_WINDOW, end - first)},
                                   &file->heap, offsets_of(file, record)->arrays[RESULT_CAUSE], &error) &&
               result_check(file, error);
    }
    return done;
}

bool result_upgrade(struct result_file *file) {
    const struct output_lock *output_lock = file->request.output_lock;
    report_info("%s: is upgraded with datasets of causes and digests", output_lock->path);
    int draft = output_lock_open_draft(output_lock);
    if (draft < 0)
        return false;
    int error = copy_file(draft, file->descriptor);
    close(file->descriptor);
    file->descriptor = file->heap.descriptor = draft;
    if (!result_check(file, error) || stop_is_overdue() || !add_columns(file))
        return false;
    struct result_reader *old = results_open(output_lock->path, "resumed", file->problems->catalogue);
    bool done = old && results_read_causes(old);
    for (int64_t i = 0; done && i < file->problems->job_count; i++) {
        const struct job_record *record = &file->problems->jobs[i];
        done = copy_causes(file, old, record) && result_file_record_digests(file, record, record->held);
    }
    results_close(old);
    return done && result_check(file, heap_close(&file->heap)) &&
           watch_check(file->problems->watch, EVERY_FILE) && output_lock_publish(output_lock, draft);
}
