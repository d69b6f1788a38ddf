#include "util/stage.h"

#include "util/clock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stage current;

void stage_begin(const char *activity, const char *unit, int64_t total) {
    pthread_mutex_lock(&lock);
    current = (struct stage){activity, unit, 0, total, clock_seconds()};
    pthread_mutex_unlock(&lock);
}

void stage_reach(int64_t done) {
    pthread_mutex_lock(&lock);
    current.done = done;
    pthread_mutex_unlock(&lock);
}

void stage_end(void) {
    stage_begin(NULL, NULL, 0);
}

struct stage stage_now(void) {
    pthread_mutex_lock(&lock);
    struct stage stage = current;
    pthread_mutex_unlock(&lock);
    return stage;
}
