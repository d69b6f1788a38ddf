#include "cli/commands.h"

static enum device_choice choice;

static const struct flag flags[] = {{"--device", "WHICH", "auto (default), gpu or cpu, as for quintet run",
                                     flag_choice, &choice, device_choices},
                                    {""}};

static void print_rank(const struct devices *devices, int rank) {
    const struct rank_resources *info = &devices->resources[rank];
    struct strbuf device = strbuf_format("%s", rank_device_name(devices, rank));
    if (devices->backend.is_gpu)
        strbuf_append(&device, " (GPU %d, %s free%s)", info->ordinal, strbuf_bytes(info->gpu.free_bytes).text,
                      info->gpu_sharers > 1 ? strbuf_format(", shared by %d ranks", info->gpu_sharers).text
                                            : "");
    report_info("%4d  %-20s  %7d  %11s  %s", rank, info->host, info->threads,
                strbuf_bytes(info->host_memory).text, device.text);
}

static enum exit_code show_devices(const struct invocation *invocation) {
    if (invocation->operand_count > 0)
        return refuse_usage(invocation, "devices takes no file");
    struct devices devices;
    if (!devices_open(&devices, invocation->world, choice))
        return EXIT_REFUSED;
    devices_report(&devices);
    struct route route = devices_route(&devices, TRANSPORT_AUTO);
    if (devices.ranks > 1)
        report_info("transport, if a problem spans ranks: %s, because %s", transport_choices[route.transport],
                    route.reason.text);
    report_info("\n%4s  %-20s  %7s  %11s  %s", "rank", "host", "threads", "host memory", "device");
    for (int rank = 0; rank < devices.ranks; rank++)
        print_rank(&devices, rank);
    devices_close(&devices);
    return EXIT_ANSWERED;
}

const struct command devices_command = {
    .name = "devices",
    .summary = "show which rank gets which GPU",
    .usage = "[mpirun -n N | srun] quintet devices [flags]",
    .about = "Shows which device, how many threads and how much memory each rank would get\n"
             "in a run that is started the same way.",
    .flags = flags,
    .operands = TAKES_NOTHING,
    .run = show_devices,
    .is_collective = true};
