#include "cli/commands.h"

static enum exit_code refuse(const struct invocation *invocation) {
    return refuse_usage(invocation, "verify is not built yet");
}

const struct command_entry verify_command = {"verify", "not built yet", "", refuse};
