"""A real Slurm of one node, on the loopback interface and without authentication."""

import contextlib
import os
import socket
import subprocess

from background import wait_until

GPU_STAND_INS = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random"]  # Slurm wants a device file for each
PARTITIONS = [
    "abrupt Nodes=ALL Default=YES",
    "graceful Nodes=ALL GraceTime=60",
    "urgent Nodes=ALL PriorityTier=2",  # whose jobs pre-empt the others'
]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def write_configuration(folder):
    host = socket.gethostname().split(".")[0]
    controller_port, node_port = free_ports(2)
    settings = dict(
        ClusterName="test",
        SlurmctldHost=f"{host}(127.0.0.1)",
        SlurmctldPort=controller_port,
        SlurmdPort=node_port,
        CommunicationParameters="NoCtldInAddrAny,NoInAddrAny",
        AuthType="auth/none",
        CredType="cred/none",
        AuthInfo="cred_expire=5",  # a requeued job waits this long
        StateSaveLocation=folder / "state",
        SlurmdSpoolDir=folder / "spool",
        SlurmctldPidFile=folder / "slurmctld.pid",
        SlurmdPidFile=folder / "slurmd.pid",
        MailProg="/bin/true",
        ProctrackType="proctrack/linuxproc",
        SchedulerParameters="sched_interval=1,batch_sched_delay=0",
        SelectType="select/cons_tres",
        SelectTypeParameters="CR_CPU",
        SlurmdParameters="config_overrides",
        GresTypes="gpu",
        NodeName=f"{host} NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=16 RealMemory=8000 Gres=gpu:4",
        PreemptType="preempt/partition_prio",
        PreemptMode="REQUEUE",
    )
    lines = [*settings.items(), *(("PartitionName", partition) for partition in PARTITIONS)]
    (folder / "slurm.conf").write_text("".join(f"{name}={value}\n" for name, value in lines))
    (folder / "gres.conf").write_text("".join(f"Name=gpu File={path}\n" for path in GPU_STAND_INS))


def ask(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False).stdout.strip()


@contextlib.contextmanager
def private_slurm(folder):
    write_configuration(folder)
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    with open(folder / "daemons.log", "w") as log:
        daemons = [subprocess.Popen([name, "-D"], stdout=log, stderr=log) for name in ("slurmctld", "slurmd")]
    try:
        wait_until(
            lambda: any(daemon.poll() for daemon in daemons) or ask("sinfo", "-h", "-o", "%T") == "idle"
        )
        assert not any(daemon.poll() for daemon in daemons), (folder / "daemons.log").read_text()
        yield
    finally:
        ask("scancel", "--me")
        with contextlib.suppress(AssertionError):
            wait_until(lambda: not ask("squeue", "-h"))
        for daemon in daemons:
            daemon.terminate()
            daemon.wait()
