#include "runtime/work_queue.h"

#include <math.h>
#include <stdlib.h>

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
bool agenda_start(struct agenda *agenda, struct books *books, int ranks, int threads) {
    const struct problem_file *problems = &books->problems;
    *agenda = (struct agenda){books, calloc((size_t)problems->job_count, sizeof *agenda->turns),
                              .least_chunk = threads, .chunk = threads};
    if (!agenda->turns)
        return false;
    for (int64_t job = 0; job < problems->job_count; job++) {
        if (books->plans[job].tasks == 0)
            continue;
        agenda->turns[agenda->turn_count++] =
            (struct turn){job, task_weight(&problems->jobs[job], &books->plans[job])};
        agenda->weight += problem_weight(&problems->jobs[job].job) * (double)problems->jobs[job].unfinished;
    }
    for (struct turn *turn = agenda->turns; turn < agenda->turns + agenda->turn_count; turn++)
        if (ranks == 1 || turn->urgency * ranks < HEAVY_TASK_SHARE * agenda->weight)
            turn->urgency = 0;
    qsort(agenda->turns, (size_t)agenda->turn_count, sizeof *agenda->turns, most_urgent_first);
    return true;
}

void agenda_end(struct agenda *agenda) {
    free(agenda->turns);
}

static bool next_of_job(struct agenda *agenda, int64_t job_index, struct task_order *order) {
    const struct job_record *record = &agenda->books->problems.jobs[job_index];
    const struct job_plan *plan = &agenda->books->plans[job_index];
    const struct job *job = &record->job;
    const struct kind *kind = kind_of(job);
    *order =
        (struct task_order){.job_index = job_index, .job = *job, .count = 1, .is_piece = plan->pieces > 1};
    if (order->is_piece) {
        if (agenda->next == plan->pieces)
            return false;
        order->piece = kind->piece(job, agenda->next++);
        order->weight = task_weight(record, plan);
        return true;
    }
    bool by_trial = kind->is_unpredictable && kind->is_unpredictable(job);
    struct range found =
        result_file_find_unfinished(agenda->books->results, record, agenda->next,
                                    by_trial ? min_size(agenda->chunk, plan->chunk) : plan->chunk);
    order->first = found.first;
    order->count = found.count;
    order->weight = problem_weight(job) * (double)found.count;
    agenda->next = found.first + found.count;
    return found.count > 0;
}

bool agenda_next(struct agenda *agenda, struct task_order *order) {
    for (; agenda->turn < agenda->turn_count; agenda->turn++) {
        if (next_of_job(agenda, agenda->turns[agenda->turn].job, order))
            return true;
        agenda->next = 0;
        agenda->chunk = agenda->least_chunk;
    }
    return false;
}

void agenda_learn(struct agenda *agenda, const struct task *task) {
    if (agenda->turn == agenda->turn_count || task->order.job_index != agenda->turns[agenda->turn].job)
        return;
    double growth = fmin(TRIAL_CHUNK_SECONDS / (task->seconds.compute + 1e-9), TRIAL_CHUNK_GROWTH);
    agenda->chunk = max_size((int64_t)(growth * (double)task->order.count), agenda->least_chunk);
}
