// Starting and ending the world's communicator.
//
// Every descendant of a Slurm task inherits the task's environment, and Open MPI takes each for a rank that
// srun has started. It then aborts if there is no PMI, or waits for tasks that never call MPI.
#include "comm/mpi/world.h"

#include "comm/nccl/module.h"
#include "util/report.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

// How this process was started, and so whether MPI can join it to others.
struct launch {
    bool uses_mpi;
    int tasks; // that the launcher has started; 1 where that is left to MPI to know
    int task;  // this one's number among them
    // The tasks are copies of one command, and so are of no use unless they are joined. Otherwise a script
    // in each has put its own command together.
    bool are_copies;
};

// A process's arguments without its program. Each has a zero byte before and after it.
struct arguments {
    char bytes[1 << 14];
    size_t size; // 0 if they cannot be seen whole
};

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static struct arguments arguments_of(int process) {
    struct arguments arguments = {0};
    FILE *file = fopen(strbuf_format("/proc/%d/cmdline", process).text, "r");
    if (!file)
        return arguments;
    while (fgetc(file) > 0) {
    }
    size_t size = 1 + fread(arguments.bytes + 1, 1, sizeof arguments.bytes - 1, file);
    arguments.size = size < sizeof arguments.bytes ? size : 0;
    fclose(file);
    return arguments;
}

// As after `srun --pty bash`: it reads a terminal, and names no script.
static bool is_interactive(int process) {
    char input[64] = "";
    struct arguments arguments = arguments_of(process);
    for (size_t i = 1; i < arguments.size; i++)
        if (arguments.bytes[i - 1] == 0 && arguments.bytes[i] != '-')
            return false;
    return arguments.size > 0 &&
           readlink(strbuf_format("/proc/%d/fd/0", process).text, input, sizeof input - 1) > 0 &&
           starts_with(input, "/dev/pts/");
}

// Whether srun itself was given our arguments, perhaps behind a wrapper such as `time`.
static bool is_given_to_srun(int task_process) {
    // `bash -c` turns into its last command, and leaves that one's path in $_.
    const char *run_by_shell = getenv("_");
    const char *program = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    if (task_process == getpid())
        return !run_by_shell || !program || strcmp(run_by_shell, program) != 0;
    struct arguments own = arguments_of(getpid());
    struct arguments task = arguments_of(task_process);
    if (task.size == 0) // a container may hide it
        return !getenv("SLURM_PTY_PORT");
    return own.size > 0 && task.size >= own.size &&
           memcmp(task.bytes + task.size - own.size, own.bytes, own.size) == 0;
}

// Open MPI 4 may have been built with the PMI libraries of Slurm or Cray. Open MPI 5 has only PMIx.
static bool mpi_joins_without_pmix(void) {
#ifdef OPEN_MPI
    int unused;
    if (MPI_T_init_thread(MPI_THREAD_FUNNELED, &unused) != MPI_SUCCESS)
        return false;
    bool joins = MPI_T_category_get_index("opal_pmix_s1", &unused) == MPI_SUCCESS ||
                 MPI_T_category_get_index("opal_pmix_cray", &unused) == MPI_SUCCESS ||
                 (getenv("PMI_FD") && MPI_T_category_get_index("opal_pmix_s2", &unused) == MPI_SUCCESS);
    MPI_T_finalize();
    return joins;
#else
    return true;
#endif
}

// Each of these gives its processes their ranks. Without one, MPI would only take long to start.
static bool has_other_launcher(void) {
    return getenv("OMPI_COMM_WORLD_RANK") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           getenv("ALPS_APP_PE");
}

static struct launch launch_find(void) {
    const char *pmix = getenv("PMIX_NAMESPACE");
    bool is_in_step = getenv("SLURM_STEP_ID") != NULL;
    if (pmix && !(is_in_step && starts_with(pmix, "slurm."))) // mpirun
        return (struct launch){.uses_mpi = true, .tasks = 1};
    if (!is_in_step || (getenv("PMI_SIZE") && !getenv("PMI_JOBID"))) // no launcher, or one such as MPICH's
        return (struct launch){has_other_launcher(), number_in("PMI_SIZE"), number_in("PMI_RANK"),
                               .are_copies = true};

    int tasks = number_in("SLURM_STEP_NUM_TASKS");
    int task_process = number_in("SLURM_TASK_PID");
    if (tasks == 1 || is_interactive(task_process))
        return (struct launch){.uses_mpi = false, .tasks = 1};
    return (struct launch){pmix || (tasks > 1 && mpi_joins_without_pmix()), tasks, number_in("SLURM_PROCID"),
                           is_given_to_srun(task_process)};
}

static int world_rank; // for comm_abort, which has no comm to ask

static bool mpi_has_started(void) {
    int has_started = false;
    MPI_Initialized(&has_started);
    return has_started;
}

static _Noreturn void refuse_to_start(bool speaks, const char *cause) {
    if (speaks)
        report_error("%s", cause);
    else
        sleep(1); // a launcher may end all tasks as soon as one fails
    comm_stop();
    exit(EXIT_REFUSED);
}

static struct comm start_mpi(void) {
    struct comm world = {.messages = &mpi_messages, .blocks = &mpi_blocks};
    int provided;
    // MPI has no use for OpenCL drivers, which are slow to load and may take over USR1.
    setenv("HWLOC_COMPONENTS", "-opencl", false);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    world_rank = world.rank;
    struct comm uncounted = world;
    if (comm_first_rank(&uncounted, provided < MPI_THREAD_FUNNELED) >= 0)
        refuse_to_start(world.rank == 0,
                        "this MPI allows no threads; quintet needs one with MPI_THREAD_FUNNELED");
    return world.size > 1 ? world : comm_alone();
}

struct comm comm_start(void) {
    struct launch launch = launch_find();
    struct comm world = launch.uses_mpi ? start_mpi() : comm_alone();
    if (world.size > 1 || launch.tasks <= 1)
        return world;
    struct strbuf cause = strbuf_format(
        "MPI cannot join the %d tasks that were started, so each %s alone; use srun --mpi=pmix, or the "
        "mpirun of quintet's own MPI%s",
        launch.tasks, launch.are_copies ? "would run" : "runs",
        getenv("SLURM_STEP_ID") ? ". If each has a command of its own, put SLURM_STEP_NUM_TASKS=1 before it"
                                : "");
    if (launch.are_copies)
        refuse_to_start(launch.task == 0, cause.text);
    if (launch.task == 0)
        report_warning("%s", cause.text);
    return world;
}

void comm_stop(void) {
    if (mpi_has_started())
        MPI_Finalize();
}

void comm_abort(const char *cause) {
    static atomic_flag aborting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&aborting)) // another thread is ending the process
        pause();
    fprintf(stderr, "quintet: rank %d ends the run: %s\n", world_rank, cause);
    // Other threads may not call MPI, and the main one may be stuck. A launcher also ends the job of a rank
    // that leaves without MPI_Finalize.
    int is_main = false;
    if (mpi_has_started())
        MPI_Is_thread_main(&is_main);
    if (is_main)
        MPI_Abort(MPI_COMM_WORLD, EXIT_INCOMPLETE);
    _exit(EXIT_INCOMPLETE);
}

bool nccl_is_built_in(void) {
    return QUINTET_HAS_NCCL;
}

// The module stays loaded, since a thread that NCCL holds up may be left in it.
bool nccl_connect(struct comm *comm, int64_t *bytes, struct strbuf *why) {
    void *library = dlopen(NCCL_MODULE_FILE, RTLD_NOW);
    const struct nccl_module *module = library ? dlsym(library, NCCL_MODULE_SYMBOL) : NULL;
    if (!nccl_all_are_sound(comm, module ? NULL : dlerror(), why) || !module ||
        !module->connect(comm, comm_abort, bytes, why))
        return false;
    comm->blocks = &module->blocks;
    return true;
}

void nccl_disconnect(struct comm *comm) {
    comm->blocks->disconnect(comm);
    comm->blocks = &mpi_blocks;
}
