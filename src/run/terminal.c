// mpirun gives each rank a terminal of its own making, wherever its own output goes. So it is mpirun's output
// that counts: that of the nearest ancestor which writes to something else than this process does.
#include "run/terminal.h"

#include "base/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Empty if it cannot be seen.
static struct phrase output_of(long process) {
    struct phrase name = {""};
    return readlink(phrase_format("/proc/%ld/fd/1", process).text, name.text, sizeof name.text - 1) > 0
               ? name
               : (struct phrase){""};
}

static long parent_of(long process) {
    static const char label[] = "PPid:";
    FILE *status = fopen(phrase_format("/proc/%ld/status", process).text, "r");
    if (!status)
        return 0;
    long parent = 0;
    for (char line[256]; parent == 0 && fgets(line, sizeof line, status);)
        if (strncmp(line, label, strlen(label)) == 0)
            parent = strtol(line + strlen(label), NULL, 10);
    fclose(status);
    return parent;
}

bool output_reaches_terminal(void) {
    if (!isatty(STDOUT_FILENO) || !getenv("OMPI_COMM_WORLD_RANK"))
        return isatty(STDOUT_FILENO);
    struct phrase own = output_of(getpid());
    long launcher = getppid();
    while (launcher > 0 && strcmp(output_of(launcher).text, own.text) == 0)
        launcher = parent_of(launcher);
    struct phrase output = output_of(launcher);
    return strstr(output.text, "/dev/pts/") == output.text || strstr(output.text, "/dev/tty") == output.text;
}
