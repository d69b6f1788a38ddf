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
           : a->leader != b->leader ? (a->leader > b->leader) * 2 - 1
                                    : (a->job > b->job) - (a->job < b->job);
}

// Jobs go in the order of their paths, except that tasks which would hold up the end go first, and that those
// which share tasks follow their leader.
bool work_queue_start(struct work_queue *work, struct run_state *state, int ranks, int threads) {
    const struct problem_file *problems = &state->problems;
    *work = (struct work_queue){state, calloc((size_t)problems->job_count, sizeof *work->turns),
                                .least_chunk = threads, .chunk = threads};
    if (!work->turns)
        return false;
    for (int64_t job = 0; job < problems->job_count; job++) {
        if (state->plans[job].tasks == 0)
            continue;
        work->turns[work->turn_count++] = (struct turn){
            job, task_weight(&problems->jobs[job], &state->plans[job]), state->plans[job].leader};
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

static void add_segment(struct work_queue *work, struct task_order *order, int64_t job,
                        struct range problems) {
    const struct job_record *record = &work->state->problems.jobs[job];
    if (work->segment_count == 0)
        *order = (struct task_order){{job, problems.first / record->slice}, record->job, problems.first};
    work->segments[work->segment_count++] = (struct segment){job, problems};
    order->count += problems.count;
    order->weight += problem_weight(&record->job) * (double)problems.count;
}

// Whether a task that has begun can take that problem of its job too.
static bool may_join(const struct work_queue *work, const struct task_order *order, int64_t problem) {
    return work->segment_count < MOST_SEGMENTS &&
           problem / work->state->problems.jobs[order->scope.job].slice == order->scope.slice;
}

static void join_followers(struct work_queue *work, struct task_order *order, int64_t most) {
    while (work->turn + 1 < work->turn_count &&
           work->turns[work->turn + 1].leader == work->turns[work->turn].leader &&
           order->count < min_size(most, MOST_SEGMENTS))
        add_segment(work, order, work->turns[++work->turn].job, (struct range){0, 1});
    if (order->count > 1)
        order->job = job_as_batch(&order->job, order->count);
}

static bool next_of_job(struct work_queue *work, int64_t job_index, struct task_order *order) {
    const struct job_record *record = &work->state->problems.jobs[job_index];
    const struct job_plan *plan = &work->state->plans[job_index];
    const struct job *job = &record->job;
    const struct kind *kind = kind_of(job);
    if (plan->pieces > 1) {
        if (work->next == plan->pieces)
            return false;
        add_segment(work, order, job_index, (struct range){0, 1});
        order->is_piece = true;
        order->piece = kind->piece(job, work->next++);
        order->weight = task_weight(record, plan);
        return true;
    }
    bool by_trial = kind->is_unpredictable && kind->is_unpredictable(job);
    int64_t most = by_trial ? min_size(work->chunk, plan->chunk) : plan->chunk;
    for (int64_t count = 0; count < most; count = order->count) {
        struct range found =
            result_file_find_unfinished(work->state->results, record, work->next, most - count);
        if (found.count == 0 || (count > 0 && !may_join(work, order, found.first)))
            break;
        add_segment(work, order, job_index, found);
        work->next = found.first + found.count;
    }
    if (work->segment_count == 0)
        return false;
    order->patience = by_trial && work->problems > 1 ? FIRST_PATIENCE_SECONDS : 0;
    if (job->count == 1)
        join_followers(work, order, most);
    return true;
}

// One problem for each thread.
static bool next_retry(struct work_queue *work, struct task_order *order) {
    int64_t left = work->put_off_count - work->retried;
    if (work->first_tries > 0 || left == 0)
        return false;
    const struct put_off *first = &work->put_off[work->retried];
    const struct put_off *end =
        first + min_size(min_size(left, work->least_chunk), work->state->plans[first->job].chunk);
    for (const struct put_off *next = first;
         next < end && next->job == first->job && next->patience == first->patience &&
         (next == first || may_join(work, order, next->problem));
         next++)
        add_segment(work, order, next->job, (struct range){next->problem, 1});
    work->retried += order->count;
    order->patience = left > 1 ? first->patience : 0; // the last holds up nothing
    order->is_retry = true;
    return true;
}

bool work_queue_next(struct work_queue *work, struct task_order *order) {
    work->segment_count = 0;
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
    task->segment_count = work->segment_count;
    memcpy(task->segments, work->segments, (size_t)work->segment_count * sizeof *work->segments);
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
    const uint8_t *code = task->status_codes;
    for (const struct segment *segment = task->segments; segment < task->segments + task->segment_count;
         segment++)
        for (int64_t i = 0; i < segment->problems.count; i++)
            if (*code++ == STATUS_PENDING)
                put_off(work, (struct put_off){segment->job, segment->problems.first + i,
                                               order->is_retry ? 0 : SECOND_PATIENCE_SECONDS});
}

void work_queue_learn(struct work_queue *work, const struct task *task) {
    if (task->order.patience > 0)
        note_resisting(work, task);
    if (work->turn == work->turn_count || task->order.scope.job != work->turns[work->turn].job)
        return;
    double growth = fmin(TRIAL_CHUNK_SECONDS / (task->seconds.compute + 1e-9), TRIAL_CHUNK_GROWTH);
    work->chunk = max_size((int64_t)(growth * (double)task->order.count), work->least_chunk);
}
