#include "runtime/pipeline.h"

#include "util/stop.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double task_weight(const struct job_record *record, const struct job_plan *plan) {
    return problem_weight(&record->job) * (double)record->unfinished / (double)plan->tasks;
}

static int most_urgent_first(const void *left, const void *right) {
    const struct turn *a = left;
    const struct turn *b = right;
    return a->urgency != b->urgency ? (a->urgency < b->urgency) * 2 - 1
                                    : (a->job > b->job) - (a->job < b->job);
}

// Jobs go in the order of their paths, except that tasks which would hold up the end go first.
bool work_queue_start(struct work_queue *work, struct run_state *state, int ranks, int threads) {
    const struct problem_file *problems = &state->problems;
    *work = (struct work_queue){state, calloc((size_t)problems->job_count, sizeof *work->turns),
                                .least_chunk = threads, .chunk = threads};
    if (!work->turns)
        return false;
    for (int64_t job = 0; job < problems->job_count; job++) {
        if (state->plans[job].tasks == 0)
            continue;
        work->turns[work->turn_count++] =
            (struct turn){job, task_weight(&problems->jobs[job], &state->plans[job])};
        work->problems += problems->jobs[job].unfinished;
        work->weight += problem_weight(&problems->jobs[job].job) * (double)problems->jobs[job].unfinished;
    }
    for (struct turn *turn = work->turns; turn < work->turns + work->turn_count; turn++)
        if (ranks == 1 || turn->urgency * ranks < HEAVY_TASK_SHARE * work->weight)
            turn->urgency = 0;
    qsort(work->turns, (size_t)work->turn_count, sizeof *work->turns, most_urgent_first);
    return true;
}

void work_queue_end(struct work_queue *work) {
    free(work->turns);
    free(work->put_off);
}

static bool next_of_job(struct work_queue *work, int64_t job_index, struct task_order *order) {
    const struct job_record *record = &work->state->problems.jobs[job_index];
    const struct job_plan *plan = &work->state->plans[job_index];
    const struct job *job = &record->job;
    const struct kind *kind = kind_of(job);
    *order =
        (struct task_order){.job_index = job_index, .job = *job, .count = 1, .is_piece = plan->pieces > 1};
    if (order->is_piece) {
        if (work->next == plan->pieces)
            return false;
        order->piece = kind->piece(job, work->next++);
        order->weight = task_weight(record, plan);
        return true;
    }
    bool by_trial = kind->is_unpredictable && kind->is_unpredictable(job);
    struct range found =
        result_file_find_unfinished(work->state->results, record, work->next,
                                    by_trial ? min_size(work->chunk, plan->chunk) : plan->chunk);
    order->first = found.first;
    order->count = found.count;
    order->weight = problem_weight(job) * (double)found.count;
    order->patience = by_trial && work->problems > 1 ? FIRST_PATIENCE_SECONDS : 0;
    work->next = found.first + found.count;
    return found.count > 0;
}

// One problem for each thread, as far as they lie within a chunk.
static bool next_retry(struct work_queue *work, struct task_order *order) {
    if (work->first_tries > 0 || work->retried == work->put_off_count)
        return false;
    const struct put_off *first = &work->put_off[work->retried];
    const struct put_off *last = first;
    int64_t left = work->put_off_count - work->retried;
    while (last + 1 < first + min_size(left, work->least_chunk) && last[1].job == first->job &&
           last[1].patience == first->patience && last[1].problem > last->problem &&
           last[1].problem - first->problem < work->state->plans[first->job].chunk)
        last++;
    const struct job *job = &work->state->problems.jobs[first->job].job;
    *order = (struct task_order){.job_index = first->job,
                                 .job = *job,
                                 .first = first->problem,
                                 .count = last->problem - first->problem + 1,
                                 .weight = problem_weight(job) * (double)(last - first + 1),
                                 .patience = left > 1 ? first->patience : 0, // the last holds up nothing
                                 .is_retry = true};
    return true;
}

bool work_queue_next(struct work_queue *work, struct task_order *order) {
    for (; work->turn < work->turn_count; work->turn++) {
        if (next_of_job(work, work->turns[work->turn].job, order))
            return true;
        work->next = 0;
        work->chunk = work->least_chunk;
    }
    return next_retry(work, order);
}

void work_queue_start_task(struct work_queue *work, const struct task_order *order, struct task *task) {
    task_start(task, order);
    *(order->is_retry ? &work->second_tries : &work->first_tries) += order->patience > 0;
    task->retried = (struct range){work->retried, 0};
    if (!order->is_retry)
        return;
    memset(task->status_codes, STATUS_PENDING, (size_t)order->count);
    for (int64_t index = -1; index + 1 < order->count; task->retried.count++) {
        index = work->put_off[work->retried++].problem - order->first;
        task->status_codes[index] = STATUS_OK;
    }
}

static void put_off(struct work_queue *work, struct put_off problem) {
    if (work->put_off_count == work->put_off_room) {
        int64_t room = 2 * work->put_off_room + KIB;
        struct put_off *grown = realloc(work->put_off, (size_t)room * sizeof *grown);
        if (!grown) {
            report_error("there is not enough memory to list the problems that are put off");
            stop_request(STOP_FAULT);
            return;
        }
        work->put_off = grown;
        work->put_off_room = room;
    }
    work->put_off[work->put_off_count++] = problem;
}

static void note_resisting(struct work_queue *work, const struct task *task) {
    const struct task_order *order = &task->order;
    *(order->is_retry ? &work->second_tries : &work->first_tries) -= 1;
    for (int64_t i = 0; !order->is_retry && i < order->count; i++)
        if (task->status_codes[i] == STATUS_PENDING)
            put_off(work, (struct put_off){order->job_index, order->first + i, SECOND_PATIENCE_SECONDS});
    for (int64_t i = task->retried.first; i < task->retried.first + task->retried.count; i++)
        if (task->status_codes[work->put_off[i].problem - order->first] == STATUS_PENDING)
            put_off(work, (struct put_off){order->job_index, work->put_off[i].problem});
}

void work_queue_learn(struct work_queue *work, const struct task *task) {
    if (task->order.patience > 0)
        note_resisting(work, task);
    if (work->turn == work->turn_count || task->order.job_index != work->turns[work->turn].job)
        return;
    double growth = fmin(TRIAL_CHUNK_SECONDS / (task->seconds.compute + 1e-9), TRIAL_CHUNK_GROWTH);
    work->chunk = max_size((int64_t)(growth * (double)task->order.count), work->least_chunk);
}
