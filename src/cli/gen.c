#include "cli/commands.h"

static enum exit_code refuse(const struct invocation *invocation) {
    return refuse_usage(invocation, "gen is not built yet");
}

const struct command_entry gen_command = {"gen", "not built yet", "", refuse};
