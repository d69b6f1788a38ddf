#include "io/result_blanks.h"

#include "base/status.h"
#include "io/raw.h"

#include <string.h>

enum { WINDOW = 1 << 14 }; // problems

static bool is_blank(const uint8_t *data, int64_t bytes) {
    return data[0] == UINT8_MAX && memcmp(data, data + 1, (size_t)bytes - 1) == 0;
}

static int blank_window(int descriptor, struct scalar_place output, struct range window,
                        const uint8_t *statuses) {
    uint8_t values[WINDOW * sizeof(uint64_t)];
    int64_t offset = output.offset + window.first * output.size;
    int64_t bytes = window.count * output.size;
    int error = raw_read(descriptor, offset, values, bytes);
    if (error || bytes <= 0 || is_blank(values, bytes))
        return error;
    bool has_changed = false;
    for (uint8_t *value = values; value < values + bytes; value += output.size) {
        if (*statuses++ == STATUS_PENDING && !is_blank(value, output.size)) {
            memset(value, UINT8_MAX, (size_t)output.size);
            has_changed = true;
        }
    }
    return has_changed ? raw_write(descriptor, offset, values, bytes) : 0;
}

int blank_pending_scalars(int descriptor, const struct scalar_places *places, struct range problems) {
    int error = 0;
    for (int64_t done = 0; !error && places->count > 0 && done < problems.count; done += WINDOW) {
        struct range window = {problems.first + done, min_size(WINDOW, problems.count - done)};
        uint8_t statuses[WINDOW];
        error = raw_read(descriptor, places->status + window.first, statuses, window.count);
        bool has_pending = !error && memchr(statuses, STATUS_PENDING, (size_t)window.count);
        for (int i = 0; has_pending && !error && i < places->count; i++)
            error = blank_window(descriptor, places->outputs[i], window, statuses);
    }
    return error;
}
