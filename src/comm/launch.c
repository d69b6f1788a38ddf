// Every descendant of a Slurm task inherits the task's environment, and Open MPI takes each for a rank that
// srun has started. It then aborts if there is no PMI, or waits for tasks that never call MPI.
#include "comm/launch.h"

#include "util/report.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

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

struct launch launch_find(void) {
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
