#include "cli/commands.h"

static const char help[] = "usage: [mpirun -n N | srun] quintet devices [--device auto|gpu|cpu]\n"
                           "\n"
                           "Shows which device, how many threads and how much memory each rank would get\n"
                           "in a run that is started the same way.\n";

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
    static const struct option flags[] = {{"device", required_argument, NULL, 'd'}, {0}};
    int choice = DEVICE_AUTO;
    for (int flag; (flag = next_flag(invocation, "", flags)) != -1;) {
        choice = flag == 'd' ? flag_choice("--device", optarg, device_choices) : -1;
        if (choice < 0)
            return EXIT_REFUSED;
    }
    if (optind < invocation->argc)
        return refuse_usage(invocation, "devices takes no file");
    struct devices devices;
    if (!devices_open(&devices, invocation->world, (enum device_choice)choice))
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

const struct command_entry devices_command = {"devices", "show which rank gets which GPU", help, show_devices,
                                              .is_collective = true};
