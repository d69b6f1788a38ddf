#include "cli/commands.h"

static enum exit_code refuse(const struct invocation *invocation) {
    return refuse_usage(invocation, "check is not built yet");
}

const struct command_entry check_command = {"check", "not built yet", "", refuse};
