"""cmake --install, the tarball and the .deb."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helps import BUILD, SOURCE, VERSION, output
from main_job import check_answers, check_main_job, write_example

LAYOUT = [
    "bin/quintet",
    "share/bash-completion/completions/quintet",
    "share/doc/quintet/LICENSE",
    "share/doc/quintet/docs/installing.md",
    "share/quintet/slurm/submit-array",
]


def pack(generator, folder):
    output(os.environ["CPACK"], "-G", generator, "-B", folder, cwd=BUILD)
    (package,) = folder.glob(f"quintet?{VERSION}*")
    return package


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed") / "the lab's $tools"
    # Naming the one component keeps install_manifest.txt as it is.
    output(os.environ["CMAKE"], "--install", BUILD, "--prefix", prefix, "--component", "Unspecified")
    return prefix


@pytest.fixture(scope="module")
def from_tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    output("tar", "-xf", pack("TGZ", tmp_path_factory.mktemp("tarball")), "-C", folder)
    (prefix,) = folder.iterdir()
    return prefix


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps") or not shutil.which("file"):
        pytest.skip("a .deb needs dpkg-dev and file")
    return pack("DEB", tmp_path_factory.mktemp("deb"))


@pytest.fixture(scope="module")
def from_deb(deb):
    output("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root/usr"


@pytest.fixture(params=["installed", "from_tarball", "from_deb"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_main_job(prefix):
    check_main_job(prefix)


def test_the_files_are_there(prefix):
    assert [name for name in LAYOUT if not (prefix / name).is_file()] == []
    assert len(list(prefix.glob("share/man/man1/quintet.1*"))) == 1
    for template in prefix.glob("share/quintet/slurm/*"):
        assert not re.search("build/quintet|_CPack", template.read_text())


def test_the_links_of_the_manual_hold(installed):
    links = [
        page.parent / target
        for page in installed.glob("share/doc/quintet/**/*.md")
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
        if not re.match(r"(\.\./)*(cuda|io|jobs|src|tests)/", target)  # the source is not installed
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_an_array_runs_from_the_installed_templates(prefix, installed, tmp_path):
    """Through stand-ins for Slurm, whose sbatch also runs a copy of the script. tests/cli has a real one."""
    stand_ins = {
        "srun": 'while [[ $1 == --* ]]; do shift; done; exec "$@"',
        "sbatch": 'cp "$3" spooled && bash spooled "${@:4}" >&2 && echo 1',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    path = [tmp_path, *([] if prefix == installed else [prefix / "bin"]), os.environ["PATH"]]
    environment = {name: value for name, value in os.environ.items() if name != "QUINTET"} | dict(
        PATH=":".join(map(str, path)),
        SLURM_ARRAY_JOB_ID="1",
        SLURM_ARRAY_TASK_ID="0",
        SLURM_CPUS_PER_TASK="1",
    )
    write_example(prefix, tmp_path)
    submit = prefix / "share/quintet/slurm/submit-array"
    output(submit, "1", "in.h5", "out.h5", "--device", "cpu", cwd=tmp_path, env=environment)
    check_answers(tmp_path / "out.h5")


def test_the_deb_requires_the_packages_of_mpirun_and_the_libraries(deb, from_deb):
    depends = set(re.findall(r"(?:^|, )([\w.+-]+)", output("dpkg-deb", "--field", deb, "Depends")))
    program = from_deb / "bin/quintet"
    direct = re.findall(r"NEEDED.*\[(lib(?:hdf5|mpi|cublas|nccl).*)\]", output("readelf", "-d", program))
    places = dict(re.findall(r"(\S+) => (/\S+)", output("ldd", program)))
    assert len(direct) >= 2
    for file in [os.environ["MPIEXEC"], *(places[name] for name in direct)]:
        search = subprocess.run(["dpkg-query", "-S", Path(file).resolve()], capture_output=True, check=False)
        assert search.returncode != 0 or search.stdout.decode().split(":")[0] in depends
    assert (from_deb / "share/doc/quintet/copyright").read_text() == (SOURCE / "LICENSE").read_text()
    assert (from_deb / "share/man/man1/quintet.1.gz").is_file()
