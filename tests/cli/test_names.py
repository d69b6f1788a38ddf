"""Names that would be dropped are taken or refused, and ordinary labels stay labels."""

import json

import h5py
import numpy as np
import pytest
from runner import messages, quintet, read, run, write

A = np.array([[2.0, 1], [4, 3]])
V = np.array([3, 1, 2])
JOBS = {
    "solve": dict(kind="solve", a=A),
    "rref": dict(kind="rref", a=A, modulus=7),
    "scan": dict(kind="scan", x=V),
    "polymul": dict(kind="polymul", a=V, b=V, modulus=7),
    "knapsack": dict(kind="knapsack", weights=V, values=V, capacity=4),
}


def text(word):
    """A dataset that holds a text."""
    return np.array(word.encode())


def one_job_each(names):
    """By the place of the name."""
    return {
        f"{kind}{i}/{name}": JOBS[kind] | {name: value}
        for kind, pairs in names.items()
        for i, (name, value) in enumerate(pairs.items())
    }


def assert_refused(places, words=""):
    """Each place has one message, there is no other, and show only warns."""
    lines = messages(run(code=2).stderr)
    assert sorted(line.split(": ")[1] for line in lines) == sorted(f"in.h5:/{place}" for place in places)
    for line in lines:
        assert words in line and line.endswith("name it user_" + line.split(": ")[1].rsplit("/", 1)[1])
    shown = quintet("show", "in.h5")
    assert shown.returncode == 0, shown.stderr
    assert messages(shown.stderr) == [line.replace("quintet: ", "quintet: warning: ") for line in lines]
    return lines


def assert_names_refused(names, words):
    jobs = one_job_each(names)
    write({place.split("/")[0]: job for place, job in jobs.items()})
    return assert_refused(jobs, words)


def test_settings_are_taken_in_any_letter_case_and_form():
    exact = {
        "/": dict(order="F"),
        "scan": dict(kind="scan", x=A, op="prod", axis=1, exclusive=True, reverse=True),
        "polymul": JOBS["polymul"] | dict(wrap="cyclic"),
        "g/solve": dict(kind="solve", a=A, b=A, rhs="vector", outputs="x"),
        "rref": JOBS["rref"] | dict(order="C", max_nullity=1, outputs="nullspace, inverse"),
    }
    write(exact)
    run()
    expected = read()
    assert expected["polymul"]["c"].tolist() == [6, 3, 6] and expected["scan"]["y"].tolist() == [
        [4, 3],
        [1, 1],
    ]
    with h5py.File("out.h5") as file:
        attributes = {path: dict(file[path].attrs) for path in expected}

    def respelt(spell, form):
        inputs = ("a", "b", "x", "modulus")
        return {
            path: {k if k in inputs else spell(k): v if k in inputs else form(v) for k, v in job.items()}
            for path, job in exact.items()
        }

    capitals = respelt(str.capitalize, lambda value: value)
    datasets = respelt(str.upper, lambda value: text(value) if isinstance(value, str) else np.array(value))
    for jobs in capitals, datasets, {path: exact[path] | capitals[path] | datasets[path] for path in exact}:
        write(jobs)
        assert quintet("verify", "in.h5", "out.h5").returncode == 0  # so the digest is the same
        assert run().stderr == ""
        with h5py.File("out.h5") as file:
            assert {path: dict(file[path].attrs) for path in expected} == attributes
    shown = json.loads(quintet("show", "in.h5", "--json").stdout)["jobs"][-1]
    assert shown["options"]["op"] == "prod" and shown["attributes"] == {}


def test_spellings_that_disagree():
    write(
        {
            "a": JOBS["scan"] | dict(Op="max", op="min"),
            "b": JOBS["scan"] | dict(reverse=True, REVERSE=np.array(0)),
            "c": JOBS["scan"] | dict(Kind="solve"),
            "d": JOBS["solve"] | dict(Outputs="none", outputs="inverse"),
            "e": JOBS["rref"] | dict(Modulus=5),
            "f": JOBS["rref"] | dict(modulo=5),
            "g": dict(Order="F", order="C"),
            "g/job": JOBS["solve"],
        }
    )
    lines = messages(run(code=2).stderr)
    places = ["a/op", "b/REVERSE", "c/Kind", "d/outputs", "e/Modulus", "f/modulo", "g/job"]
    assert [line.split(": ")[1] for line in lines] == [f"in.h5:/{place}" for place in places]
    assert all("disagrees" in line and "keep one" in line for line in lines)
    assert lines[0].endswith("user_Op") and lines[1].endswith("user_REVERSE")
    assert quintet("show", "in.h5").returncode == 0


def test_labels_that_are_spelt_like_settings_do_not_hide_a_file_from_show():
    write(
        {
            "degree": JOBS["solve"] | dict(Order=3),
            "far": JOBS["scan"] | dict(Axis=7),
            "oblong": dict(Kind="solve", a=np.ones((2, 3))),
            "sorted": dict(Order="ascending"),
            "sorted/job": JOBS["scan"],
        }
    )
    stderr = run(code=2).stderr
    assert "/degree/Order: counts as the option order. If it is only a label, name it user_Order" in stderr
    assert "/far/axis: " in stderr and "/oblong/a: " in stderr and 'inherits order = "ascending"' in stderr
    shown = quintet("show", "in.h5", "--json")
    assert [job["path"] for job in json.loads(shown.stdout)["jobs"]] == ["/degree", "/far", "/sorted/job"]


def test_near_misses():
    scan = dict(exclusiv=True, exculsive="yes", exclsuiv=1, inclusive=False, reversed=True, revrese=1, axes=0)
    scan |= dict(dim="time", axs=np.array(0), operation="mean", operator="maximum", direction="backward")
    scan |= {"op ": "max", "_op": "max", "ordr": "F", "layout": "column-major", "fortran_order": True}
    lines = assert_names_refused(
        {
            "scan": scan,
            "polymul": dict(warp="cyclic", negacyclic=True, mode="wrap"),
            "rref": {"max-nullity": 1, "maxNullity": 1, "nullity": 1, "output": "inverse, rref"},
            "solve": dict(B=V[:2], rsh="vector", ouputs=text("none")),
        },
        "did you mean",
    )
    assert any("/exclusiv: is not an option of scan; did you mean exclusive?" in line for line in lines)
    assert_names_refused({"solve": dict(b=[1.0, 2.0])}, "the input b must be a dataset")


def test_names_of_other_kinds():
    lines = assert_names_refused(
        {
            "solve": dict(modulus=7, Modulus=np.array([5, 7]), max_nullity=1, axis=0),
            "scan": dict(modulus=7, wrap="cyclic", capacity=3),
            "rref": dict(op="max", reverse=True),
            "polymul": dict(axis=0, rhs="vector"),
            "knapsack": dict(modulus=7, exclusive=True),
        },
        "would ignore it",
    )
    assert any("/modulus: belongs to rref and polymul, and solve would ignore it" in line for line in lines)


def test_keywords_of_other_tools():
    system = dict(assume_a="pos", lower=True, transposed=True, unit_diagonal=True, UPLO="L", ring="ZZ")
    assert_names_refused(
        {
            "solve": system | dict(mod=7, precision="single", left=False, a_imag=A, b_imag=V),
            "rref": system | dict(irreducible_poly=7),
            "scan": dict(where=V, window=3, initial=5, include_initial=True),
            "polymul": dict(mode="same", Mode="VALID", ring="Z"),
            "knapsack": dict(unbounded=True, node_limit=5, nodeLimit=5, absolute_gap_limit=3)
            | dict(maximize=False, sense="min", type="unbounded"),
        },
        "does not do",
    )


def test_other_names_for_limits_counts_and_segments():
    assert_names_refused(
        {
            "scan": dict(skip_na=1, nan_policy="omit", omitnan=True, segment_ids=V),
            "knapsack": dict(bounds=V, timeLimit=0.5, max_time_in_seconds=3, mip_rel_gap=0.01),
        },
        "did you mean",
    )


def test_options_on_outer_groups():
    outer = {
        "scan": dict(
            op="max", OP=text("max"), axis=0, Reverse=True, exclusiv=True, operation="prod", skipna=True
        )
        | dict(modulus=7, ordr="F", layout="fortran", outputs="none"),
        "polymul": dict(wrap="cyclic"),
        "rref": dict(max_nullity=np.array([[1.0]])),
        "solve": dict(rhs="matrix", modulus=7, assume_a="sym"),
        "knapsack": dict(unbounded=True, time_limit=5),
    }
    jobs = {"/": dict(exclusive=True)}
    places = ["exclusive"]
    for kind, names in outer.items():
        for i, (name, value) in enumerate(names.items()):
            jobs |= {
                f"{kind}{i}": {name: value},
                f"{kind}{i}/one": JOBS[kind],
                f"{kind}{i}/deep/two": JOBS[kind],
            }
            places.append(f"{kind}{i}/{name}")
    write(jobs)
    assert "does not reach jobs such as /scan0/deep/two" in "".join(assert_refused(places))
    assert "a run would refuse it, for faults in 36 of 36 jobs" in quintet("check", "in.h5").stderr


def test_a_misspelt_kind():
    write({"job": JOBS["scan"], "lost": dict(knid="scan", x=V), "lost2": dict(kinds=text("solve"), a=A)})
    assert_refused(["lost/knid", "lost2/kinds"], "did you mean kind?")


def test_broken_links():
    write({"job": JOBS["scan"], "group": {}})
    links = {
        "soft": h5py.SoftLink("/nowhere"),
        "group/file": h5py.ExternalLink("absent.h5", "/jobs"),
        "job/inner": h5py.ExternalLink("in.h5", "/absent"),
    }
    with h5py.File("in.h5", "a") as file:
        file.update(links)
        file["user_notes"] = h5py.SoftLink("/nowhere")
    assert_refused(links, "which is missing, so any jobs there cannot be run")
    with h5py.File("in.h5", "a") as file:
        for name in links:
            del file[name]
    assert run().stderr == ""


ORDINARY = dict(units="m", description="text", seed=4, n=3, m=2, k=1, author="me", history="made", title="t")
ORDINARY |= dict(p=0.3, c=1.5, q=7, o=1, up=1, top=2, opt="O3", lhs="a", nrhs=2, size=9, count=5, name="x")
ORDINARY |= dict(
    release=1, reserve=0, version=2, basis="gauss", method="lu", type="test", mode="full", tol=1e-9
)
ORDINARY |= dict(dtype="float32", shape=[2, 2], rank=2, cond=1e3, rows=2, cols=2, shift=0.5, symmetric=True)
ORDINARY |= dict(precision="double", check_finite=False, inputs="x", overview="y", origin="lab", KIND=8)
ORDINARY |= dict(_NCProperties="version=2", _Netcdf4Dimid=0, Conventions="CF-1.8", coordinates="lat lon")
ORDINARY |= dict(MATLAB_class="struct", MATLAB_fields="a", CLASS="GROUP", TITLE="", VERSION="1.0")
ORDINARY |= dict(NX_class="NXdata", direction="north", inclusive=True, user_modulus=7, user_skipna=True)
# These resemble an option, but their values do not.
LOOKALIKES = dict(operator="Alice", output="out.h5", layout="grid", border=2, warp=32, ops=1e9, dims=[3, 4])
LOOKALIKES |= dict(modules="gcc/12", revenue=5e6, xaxis="time", axis1="time")


def test_ordinary_labels_run_and_are_copied():
    write(JOBS)
    run()
    expected = read()
    write({"/": ORDINARY | LOOKALIKES} | {kind: job | ORDINARY for kind, job in JOBS.items()})
    assert run().stderr == ""
    write({kind: job | ORDINARY | LOOKALIKES for kind, job in JOBS.items()})
    run()
    with h5py.File("out.h5") as file:
        for kind, outputs in expected.items():
            assert file[kind].attrs.keys() >= (ORDINARY | LOOKALIKES).keys()
            assert all(np.array_equal(file[kind][name], value) for name, value in outputs.items())


def test_names_that_drop_nothing():
    write(
        {
            "/": dict(
                op="max", dim=3, bounds=[0, 1], terms="CC-BY", window=5, axis=V, modulus=np.array(7), order=2
            ),
            "own": JOBS["scan"] | dict(op="min", axis=0, dim="time", operation="running minimum"),
            "own/inner": JOBS["rref"] | dict(Modulus=7, prime=True),
            "default": dict(wrap="none"),
            "default/job": JOBS["polymul"],
            "other": dict(skipna=True, reverse=True),
            "other/job": JOBS["solve"] | dict(kind="solve"),
            "other/job/outputs": {},
            "settings": dict(Kind="scan", op="prod"),
            "samples": dict(Kind="survey", a=A),
            "netcdf": JOBS["knapsack"] | dict(bounds=np.zeros(2)),
        }
    )
    with h5py.File("in.h5", "a") as file:
        file["netcdf/bounds"].make_scale()
    assert run().stderr == ""
    results = read()
    assert results.keys() == {"own", "own/inner", "default/job", "other/job", "netcdf"}
    assert results["own"]["y"].tolist() == [3, 1, 1]


@pytest.mark.parametrize("kind", JOBS)
def test_what_gen_writes_is_a_label_for_every_kind(kind):
    flags = {
        "solve": "--n 3 --nrhs 1 --cond 10 --rank 3 --dtype float32",
        "rref": "--rows 3 --cols 4 --rank 2 --nrhs 1 --modulus 7",
        "scan": "--shape 2x3 --dtype int32 --range 9 --count 2",
        "polymul": "--la 3 --lb 2 --modulus 7",
        "knapsack": "--n 3 --class uncorrelated --range 9 --share 0.5",
    }
    made = quintet("gen", kind, *flags[kind].split(), "-o", "made.h5")
    assert made.returncode == 0, made.stderr
    labels = {}
    with h5py.File("made.h5") as file:
        file.visititems(lambda _, item: labels.update(item.attrs))
    labels = {name: value for name, value in labels.items() if name not in ("kind", "rhs")}
    assert "seed" in labels and len(labels) > 2
    write({"/": labels} | {name: job | labels for name, job in JOBS.items()})
    assert run().stderr == ""
