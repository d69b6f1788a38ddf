"""`quintet import` names the formats that it does not read, and the line of Python that it gives works."""

import gzip
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.skipif("QUINTET" not in os.environ, reason="needs the program")
need = pytest.importorskip
A = np.array([[2.0, 0, 1], [0, 3, 0], [4, 0, 5]])


def save_mat_v73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["NAME"] = A.T
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["NAME"] = A


def save_netcdf(path, engine):
    need(engine)
    need("xarray").Dataset({"NAME": (("i", "j"), A)}).to_netcdf(path, engine=engine)


def save_workbook(path):
    need("openpyxl")
    need("pandas").DataFrame(A).to_excel(path, header=False, index=False)


def sparse(layout):
    return need("scipy.sparse").coo_matrix(A).asformat(layout)


SAVERS = [
    ("a.npy", "NumPy .npy", lambda path: np.save(path, A)),
    ("a.npz", "NumPy .npz", lambda path: np.savez_compressed(path, NAME=A)),
    ("csr.npz", "sparse .npz", lambda path: need("scipy.sparse").save_npz(path, sparse("csr"))),
    ("coo.npz", "sparse .npz", lambda path: need("scipy.sparse").save_npz(path, sparse("coo"))),
    ("a.mat", "MATLAB .mat", lambda path: need("scipy.io").savemat(path, {"NAME": A})),
    ("sparse.mat", "MATLAB .mat", lambda path: need("scipy.io").savemat(path, {"NAME": sparse("csc")})),
    ("v4.mat", "MATLAB .mat", lambda path: need("scipy.io").savemat(path, {"NAME": A}, format="4")),
    ("v73.mat", "MATLAB v7.3", save_mat_v73),
    ("a.h5", "HDF5", save_hdf5),
    ("a.rua", "Harwell-Boeing", lambda path: need("scipy.io").hb_write(path, sparse("csc"))),
    ("classic.nc", "NetCDF", lambda path: save_netcdf(path, "scipy")),
    ("v4.nc", "NetCDF", lambda path: save_netcdf(path, "h5netcdf")),
    ("a.xlsx", "workbook", save_workbook),
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(*arguments):
    done = subprocess.run([os.environ["QUINTET"], "import", *arguments], capture_output=True)
    assert done.returncode == 2
    return done.stderr.decode(errors="replace")


def job_by_the_line(message, out="in.h5"):
    names = {}
    exec(message.split("\n")[-2].strip(), names)
    names["file"].close()
    with h5py.File(out) as file:
        return {**file["job"].attrs, **{name: item[()].tolist() for name, item in file["job"].items()}}


@pytest.mark.parametrize(("path", "name", "save"), SAVERS, ids=[row[0] for row in SAVERS])
def test_the_line_hands_the_matrix_over(path, name, save):
    save(path)
    message = refusal(path, "-o", "in.h5")
    assert name in message.split("\n")[0]
    assert job_by_the_line(message) == {"kind": "solve", "a": A.tolist()}


@pytest.mark.parametrize(("path", "save"), [row[::2] for row in SAVERS if row[0] in ("a.npy", "a.rua")])
def test_a_packed_file_with_any_name(path, save):
    save(path)
    name = os.fsdecode("'); raise SystemExit('\"\\n\n\r\x1b\x85 größe $(x) %s".encode() + b"\xff")
    Path(name).write_bytes(gzip.compress(Path(path).read_bytes()))
    assert job_by_the_line(refusal(name, "-o", name + ".h5"), name + ".h5")["a"] == A.tolist()


@pytest.mark.parametrize(
    ("flags", "job"),
    [
        ("--modulus 2,7", {"kind": "rref", "a": [[3, 1], [4, 2]], "modulus": [2, 7]}),
        ("--capacity 5", {"kind": "knapsack", "values": [3, 4], "weights": [1, 2], "capacity": 5}),
        ("--kind scan", {"kind": "scan", "x": [[3, 1], [4, 2]]}),
    ],
)
def test_the_line_follows_the_flags(flags, job):
    np.save("a.npy", [[3, 1], [4, 2]])
    assert job_by_the_line(refusal("a.npy", *flags.split(), "-o", "in.h5")) == job
