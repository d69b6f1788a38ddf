#include "cli/commands.h"

static enum exit_code refuse(const struct invocation *invocation) {
    return refuse_usage(invocation, "show is not built yet");
}

const struct command_entry show_command = {"show", "not built yet", "", refuse};
