"""cmake --install, the tarball and the .deb."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helps import BUILD, SOURCE, VERSION, output
from main_job import check_answers, check_main_job, write_example

MODULECMD = shutil.which("modulecmd")
LAYOUT = [
    "bin/quintet",
    "include/quintet.h",
    f"share/modulefiles/quintet/{VERSION}",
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


def check_example(*words, **options):
    assert output(*words, **options).splitlines() == [
        "solve: x = 1, 1",
        "solve: singular",
        "rref: rank = 1, 2",
        "scan: y = 1, 2, 6",
        "polymul: c = 1, 1, 2",
        "knapsack: value = 90",
    ]


def test_the_c_example_builds_with_cmake(prefix, tmp_path):
    plain = tmp_path / "prefix"  # Make cannot take a $ in a path
    plain.symlink_to(prefix)
    source = plain / "share/doc/quintet/examples/library"
    output(os.environ["CMAKE"], "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={plain}")
    output(os.environ["CMAKE"], "--build", tmp_path / "build")
    check_example(tmp_path / "build/five_kinds")


def test_the_manuals_c_example_runs(installed, tmp_path):
    page = (installed / "share/doc/quintet/docs/library.md").read_text()
    (source,) = re.findall(r"^```c\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (library,) = installed.glob("lib*/**/libquintet.so")
    output("cc", "-I", installed / "include", "-xc", "-", "-xnone", library, cwd=tmp_path, input=source)
    environment = os.environ | {"LD_LIBRARY_PATH": str(library.parent)}
    assert output(tmp_path / "a.out", env=environment).strip() == "ok: 1 2"


@pytest.mark.skipif(not (MODULECMD and shutil.which("pkg-config")), reason="it needs Modules and pkg-config")
def test_the_c_example_builds_with_the_modulefile_and_pkg_config(from_tarball, tmp_path):
    (tmp_path / "quintet").mkdir()
    (tmp_path / "quintet" / VERSION).symlink_to(from_tarball / "share/modulefiles/quintet" / VERSION)
    script = f"""
        eval "$({MODULECMD} bash load quintet)"
        [[ $(command -v quintet) == "$1/bin/quintet" && -f $quintet_DIR/quintet-config.cmake ]]
        c++ -fsyntax-only -Wall -Wextra -Wpedantic -Werror -include quintet.h -x c++ /dev/null
        unset CPATH LIBRARY_PATH
        cc -std=c99 -Wall -Wpedantic -Werror "$1/share/doc/quintet/examples/library/five_kinds.c" \\
            $(pkg-config --cflags --libs quintet)
        ./a.out"""
    environment = os.environ | {"MODULEPATH": str(tmp_path)}
    check_example("bash", "-ec", script, "bash", from_tarball, cwd=tmp_path, env=environment)


def test_cuda_is_loaded_only_for_a_gpu_and_from_the_installed_module(prefix, tmp_path):
    """A driver without a GPU stands in for the real one."""
    if "no CUDA" in output(prefix / "bin/quintet", "--version"):
        pytest.skip("this build has no CUDA")
    driver = "int cuCtxGetCurrent() { return 0; } int cuCtxSetCurrent() { return 0; }"
    output("cc", "-shared", "-x", "c", "-", "-o", tmp_path / "libcuda.so.1", input=driver)
    (library,) = prefix.glob("lib*/**/libquintet.so")
    load = "import ctypes, sys; library = ctypes.CDLL(sys.argv[1]); library.quintet_"
    for words, loads in [
        ([prefix / "bin/quintet", "devices", "--device", "cpu"], False),
        ([prefix / "bin/quintet", "devices"], True),
        ([sys.executable, "-c", f"{load}open(None, ctypes.byref(ctypes.c_void_p()))", library], False),
        ([sys.executable, "-c", f"{load}gpu_count()", library], True),
    ]:
        environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "LD_DEBUG": "files"}
        log = subprocess.run(words, env=environment, capture_output=True, text=True, check=True).stderr
        started = re.findall(r"calling init: (.*)", log)
        modules = [Path(path).resolve().parent for path in started if "quintet-cuda" in path]
        assert modules == [library.resolve().parent] * loads
        assert any("cublas" in path for path in started) == loads
        assert not any("nccl" in path for path in started)


def test_the_links_of_the_manual_hold(installed):
    links = [
        page.parent / target
        for page in installed.glob("share/doc/quintet/**/*.md")
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
        if not re.match(r"(\.\./)*(cuda|include|io|jobs|src|tests)/", target)  # the source is not installed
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
    binaries = [from_deb / "bin/quintet", *from_deb.glob("lib*/**/quintet-*.so")]
    direct = re.findall(r"NEEDED.*\[(lib(?:hdf5|mpi|cublas|nccl).*)\]", output("readelf", "-d", *binaries))
    places = dict(re.findall(r"(\S+) => (/\S+)", output("ldd", *binaries)))
    assert len(direct) >= 2
    for file in [os.environ["MPIEXEC"], *(places[name] for name in direct)]:
        search = subprocess.run(["dpkg-query", "-S", Path(file).resolve()], capture_output=True, check=False)
        assert search.returncode != 0 or search.stdout.decode().split(":")[0] in depends
    assert (from_deb / "share/doc/quintet/copyright").read_text() == (SOURCE / "LICENSE").read_text()
    assert (from_deb / "share/man/man1/quintet.1.gz").is_file()
