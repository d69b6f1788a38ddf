"""Numbers as NetCDF-4 and xarray store them: packed, unsigned, or with markers of missing values."""

import h5py
import numpy as np
import pytest
from references import is_blank
from runner import INVALID, OK, assert_same_bits, flipped, messages, quintet, read, resume, run

NAN = np.nan
F4, F8 = np.float32, np.float64
DEFAULT_FILLS = {
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
}


def variable(values, dtype, storage=None, **attributes):
    return np.array(values, dtype), storage or {}, attributes


def write(jobs, path="in.h5", **root):
    """Tuples become datasets. As in NetCDF, their numeric attributes are arrays."""
    with h5py.File(path, "w") as file:
        file.attrs.update(root)
        for name, job in jobs.items():
            group = file.create_group(name)
            for key, value in job.items():
                if not isinstance(value, tuple):
                    (group if isinstance(value, np.ndarray) else group.attrs)[key] = value
                    continue
                dataset = group.create_dataset(key, data=value[0], **value[1])
                for attribute, given in value[2].items():
                    dataset.attrs[attribute] = given if isinstance(given, str) else np.atleast_1d(given)


def filled(dtype, fill):
    return dict(fillvalue=np.array(fill, dtype))


def scans(inputs):
    """Each value is a line of its own, so that the output is the decoded input."""
    return {name: dict(kind="scan", x=(x[0][:, None], *x[1:]), op="max") for name, x in inputs.items()}


def digest():
    with h5py.File("out.h5") as file:
        return file.attrs["quintet_input_digest"]


S = np.array([7, -3, 30001], "i2")
DECODED = {
    "fill": (variable([1.5, 2, -9999], "f8", _FillValue=-9999.0), F8([1.5, 2, NAN])),
    "list": (variable([1, 2, 3], ">f4", missing_value=[3, 1], _FillValue=F4(NAN)), F4([NAN, 2, NAN])),
    "wider marker": (variable([1e20, 1], "f4", missing_value=1e20), F4([NAN, 1])),
    "marker past the type": (variable([np.inf, 0], "f4", missing_value=[1e300, 1e-300]), F4([np.inf, 0])),
    "zero": (variable([-0.0, 1], "f8", _FillValue=0.0), F8([NAN, 1])),
    "half": (variable([0.1, 1], "f2", _FillValue=np.float16(0.1)), F4([NAN, 1])),
    "doubles": (variable(S, "i2", scale_factor=0.1, add_offset=1 / 3), S * 0.1 + 1 / 3),
    "singles": (variable(S, "i2", scale_factor=F4(0.1), add_offset=F4(0.3)), F4(S) * F4(0.1) + F4(0.3)),
    "singles of int32": (variable(S, "i4", scale_factor=F4(0.1), add_offset=F4(2)), F8(S) * F8(F4(0.1)) + 2),
    "single scale": (variable(S, ">i4", scale_factor=F4(0.1)), F4(S) * F4(0.1)),
    "single offset": (variable(S, "i2", add_offset=F4(0.5)), S + F8(0.5)),
    "mixed": (variable(S, "i2", scale_factor=F4(0.5), add_offset=0.1), S * F8(0.5) + 0.1),
    "scaled floats": (variable([1.5, 2], "f4", scale_factor=0.1), F8([1.5, 2]) * 0.1),
    "wide": (variable([2**40 + 1], "i8", scale_factor=F4(2)), F8([2**41 + 2])),
    "packed fill": (variable(S, "i2", scale_factor=0.5, _FillValue=np.int16(-3)), F8([3.5, NAN, 15000.5])),
    "marker is stored": (variable([4, 2], "u1", scale_factor=0.5, missing_value=2), F8([2, NAN])),
    "unsigned": (variable([-1, 5, -128], "i1", _Unsigned="true"), np.uint64([255, 5, 128])),
    "unsigned 64": (variable([-2], "i8", _Unsigned="true"), np.uint64([2**64 - 2])),
    "signed": (variable([65535, 5], "u2", _Unsigned="false"), np.int64([-1, 5])),
    "as it is": (variable([-1], "i2", _Unsigned="false"), np.int64([-1])),
    "unsigned and packed": (
        variable(
            [-1, -2, -3], "i2", _Unsigned="true", scale_factor=F4(2), _FillValue=-1, missing_value=65534
        ),
        F4([NAN, NAN, 131066]),
    ),
    "integers stay exact": (variable([2**60 + 1], "i8", _FillValue=2**60), np.int64([2**60 + 1])),
    "no such integer": (variable([255, 1], "u1", missing_value=[-1, 1.5, NAN]), np.uint64([255, 1])),
    "default": (variable([1, DEFAULT_FILLS["f4"]], "f4", filled("f4", DEFAULT_FILLS["f4"])), F4([1, NAN])),
    "packed default": (variable([2, -32767], "i2", filled("i2", -32767), scale_factor=0.5), F8([1, NAN])),
    "no default": (variable([-32767], "i2"), np.int64([-32767])),
    "a fill value is a value": (variable([-9999], "f8", filled("f8", -9999)), F8([-9999])),
    "all ones outside NetCDF": (variable([65535], "u2", filled("u2", 65535)), np.uint64([65535])),
}


def test_values_and_their_types():
    write(scans({name: given for name, (given, _) in DECODED.items()}))
    assert not run("--verify").stderr
    for name, out in read().items():
        expected = DECODED[name][1]
        assert out["y"].dtype == expected.dtype, name
        assert np.array_equal(out["y"].ravel(), expected, equal_nan=True), name


def test_a_sum_ends_at_a_missing_value():
    write({"job": dict(kind="scan", x=variable([1.5, 2, -9999], "f8", _FillValue=-9999.0))})
    run("--verify")
    assert np.array_equal(read()["job"]["y"], [1.5, 3.5, NAN], equal_nan=True)


def test_the_default_fill_of_netcdf():
    inputs = {t: variable([1, fill], t, filled(t, fill)) for t, fill in DEFAULT_FILLS.items()}
    inputs["bytes"] = variable([1, 255], "u1", filled("u1", 255))
    inputs["flipped"] = variable([1, -32767], "i2", filled("i2", -32767), _Unsigned="true")
    write(scans(inputs), _NCProperties="version=2")
    stderr = run(code=1).stderr
    out = read()
    assert out["bytes"]["y"][1] == 255 and out["flipped"]["y"][1] == 32769
    for dtype, fill in DEFAULT_FILLS.items():
        if dtype[0] == "f":
            assert out[dtype]["status"] == OK and np.isnan(out[dtype]["y"][1])
        else:
            assert out[dtype]["status"] == INVALID and is_blank(out[dtype]["y"])
            assert f"/{dtype}/x[1,0]: {fill} marks a missing value" in stderr


def test_a_masked_value_of_a_variable_that_netcdf_does_not_fill():
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    x = variable([1, DEFAULT_FILLS["f8"]], "f8", dict(dcpl=creation), _Netcdf4Coordinates=0)
    write({"job": dict(kind="scan", x=x)})
    run()
    assert np.array_equal(read()["job"]["y"], [1, NAN], equal_nan=True)


def plain_jobs(rng):
    a = rng.integers(1, 9, (4, 40, 40)) + 400 * np.eye(40, dtype=int)
    b, items, primes = rng.integers(1, 9, (4, 40)), rng.integers(1, 9, (2, 4, 6)), np.array([7, 11, 13, 17])
    return {
        "solve": dict(kind="solve", a=a, b=b),
        "rref": dict(kind="rref", a=a, b=b, modulus=primes),
        "fortran": dict(kind="rref", a=flipped(a[:, :, :35]), modulus=primes, order="F"),
        "polymul": dict(kind="polymul", a=b, b=b[:, :9], modulus=primes),
        "knapsack": dict(kind="knapsack", weights=items[0], values=items[1], capacity=primes),
    }


ENCODERS = {
    "marked": lambda values: variable(values, "i4", _FillValue=np.int32(-99)),
    "real": lambda values: variable(values, "f8", missing_value=[-98.0, -99.0]),
    "packed": lambda values: variable(2 * values - 6, "i2", scale_factor=0.5, add_offset=3.0, _FillValue=-99),
    "unsigned": lambda values: variable(values, "i2", _Unsigned="true", _FillValue=np.int16(-99)),
}


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (2, "always")])
def test_a_missing_value_spoils_only_its_problem(rng, ranks, distribute):
    plain = plain_jobs(rng)
    jobs, places = dict(plain), {}
    for name, job in plain.items():
        for key in (key for key, value in job.items() if isinstance(value, np.ndarray)):
            for style, encode in ENCODERS.items():
                given = encode(job[key])
                index = (2, 3, 1)[: given[0].ndim]
                given[0][index] = -99
                jobs[f"{name}-{key}-{style}"] = job | {key: given}
                places[f"{name}-{key}-{style}"] = f"{key}[{','.join(map(str, index))}]"
    write(jobs)
    done = run("--distribute", distribute, "--verify", ranks=ranks, code=1)
    checked = quintet("check", "in.h5")
    assert " 0 wrong" in done.stdout and checked.returncode == 1
    out = read()
    for name, place in places.items():
        for stderr in (done.stderr, checked.stderr):
            assert f"in.h5:/{name}/{place}: -99 marks a missing value" in stderr
        assert out[name]["status"].tolist() == [OK, OK, INVALID, OK], name
        for key, expected in out[name.split("-")[0]].items():
            assert np.array_equal(out[name][key][[0, 1, 3]], expected[[0, 1, 3]]), (name, key)


def test_shared_inputs_parameters_and_options():
    a = np.arange(12).reshape(3, 2, 2)
    lost = variable(-1, "i4", _FillValue=-1)
    moduli = variable([-5, -1, 7], "i1", _Unsigned="true", _FillValue=-1)
    write(
        {
            "a": dict(
                kind="rref", a=variable([[1, 2], [-1, 4]], "i4", _FillValue=-1), modulus=np.array([5, 7])
            ),
            "modulus": dict(kind="rref", a=a, modulus=lost),
            "nan": dict(kind="polymul", a=variable([1, NAN], "f8", _FillValue=NAN), b=a[0, 0], modulus=5),
            "narrow": dict(kind="polymul", a=a[0, 1], b=a[0, 1], modulus=moduli),
            "profile": dict(
                kind="knapsack",
                weights=a[0, 1],
                values=a[0, 1],
                capacity=variable([2, 2**31 - 1], "i4", scale_factor=2.0, _FillValue=2**31 - 1),
                outputs="profile",
            ),
            "axis": dict(kind="scan", x=a, axis=variable(4, "i2", scale_factor=0.25)),
        }
    )
    stderr = run("--verify", code=1).stderr
    out = read()
    assert (out["a"]["status"] == INVALID).all() and (out["modulus"]["status"] == INVALID).all()
    assert "/nan/a[1]: NaN marks a missing value" in stderr
    assert out["narrow"]["modulus"].tolist() == [251, 2**64 - 1, 7] and out["narrow"]["c"].dtype == np.uint32
    assert out["profile"]["capacity"].tolist() == [4, -1]
    assert out["profile"]["profile"][0].tolist() == [0, 0, 2, 3, 3]
    assert np.array_equal(out["axis"]["y"], a.cumsum(1))
    assert "251" in quintet("show", "in.h5", "--csv").stdout


def test_packed_integers_are_exact_or_invalid():
    p = 2**64 - 59
    right = {
        "past float32": (variable([2**24 + 1], "i4", scale_factor=F4(1)), 2**24 + 1),
        "past float64": (variable([2**53 + 1], "i8", scale_factor=3.0, add_offset=2.0), 3 * 2**53 + 5),
        "negative": (variable([3], "u1", add_offset=-10.0), p - 7),
        "tenths": (variable([30], "i2", scale_factor=F4(0.1)), 3),
    }
    wrong = {
        "half": (variable([3], "i2", scale_factor=0.5), "1.5 is not a whole number"),
        "rounded": (variable([2**25 + 3], "i4", scale_factor=F4(0.5)), "16777218 may have lost digits"),
        "vast": (
            variable([2**62], "i8", scale_factor=4.0),
            "1.8446744073709552e+19, as unpacked, is too large",
        ),
    }
    cases = right | wrong
    write(
        {
            name: dict(kind="polymul", a=a, b=np.ones(1), modulus=np.uint64(p))
            for name, (a, _) in cases.items()
        }
    )
    stderr = run(code=1).stderr
    out = read()
    for name, (_, value) in right.items():
        assert out[name]["c"].tolist() == [value], name
    for name, (_, words) in wrong.items():
        assert out[name]["status"] == INVALID and f"/{name}/a[0]: {words}" in stderr


def test_inputs_that_are_read_in_pieces(rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    x = rng.integers(0, 9, 2**21 + 5000)
    x[-7] = -1
    deflated = dict(chunks=(50_000,), compression=1)
    write(
        {
            "plain": dict(kind="scan", x=np.where(x < 0, NAN, x)),
            "real": dict(kind="scan", x=variable(x, "f8", _FillValue=-1.0)),
            "packed": dict(kind="scan", x=variable(2 * x, "i1", deflated, scale_factor=0.5, _FillValue=-2)),
            "integer": dict(kind="scan", x=variable(x, "i8", _FillValue=-1)),
        }
    )
    assert f"/integer/x[{x.size - 7}]: -1 marks a missing value" in run("--verify", ranks=2, code=1).stderr
    out = read()
    assert out["integer"]["status"] == INVALID and is_blank(out["integer"]["y"])
    for name in ("real", "packed"):
        assert np.array_equal(out[name]["y"], out["plain"]["y"], equal_nan=True)


def test_attributes_that_mean_nothing_are_refused():
    faults = {
        "text": ("scale_factor", "0.5"),
        "two": ("add_offset", [1, 2]),
        "nan": ("scale_factor", NAN),
        "words": ("missing_value", "N/A"),
    }
    jobs = scans({name: variable([1], "i2", **{key: value}) for name, (key, value) in faults.items()})
    write(jobs | {"option": dict(kind="scan", x=S, reverse=variable(-1, "i1", _FillValue=-1))})
    stderr = run(code=2).stderr
    for name, (key, _) in faults.items():
        assert f"in.h5:/{name}/x: has an attribute {key} that is not" in stderr
    assert "in.h5:/option/reverse: -1 marks a missing value" in stderr
    assert quintet("show", "in.h5").returncode == 0


def write_view(part, **attributes):
    write({"part": dict(x=part)}, "part.h5")
    write({"job": dict(kind="scan", op="max")})
    with h5py.File("in.h5", "a") as file:
        layout = h5py.VirtualLayout((2,), part[0].dtype)
        layout[:] = h5py.VirtualSource("part.h5", "part/x", (2,))
        file["job"].create_virtual_dataset("x", layout).attrs.update(attributes)


def test_the_sources_of_a_virtual_dataset():
    packed = variable([4, -1], "i2", scale_factor=0.5, _FillValue=-1)
    write_view(packed)
    assert "source part.h5:part/x has another scale_factor" in run(code=2).stderr
    write_view(packed, scale_factor=0.5)
    run()
    assert np.array_equal(read()["job"]["y"], [2, NAN], equal_nan=True)


@pytest.mark.parametrize("length", [3, 70_000])
def test_the_digest_covers_just_what_changes_a_value(length):
    def write_with(**attributes):
        write({"job": dict(kind="scan", x=variable(np.arange(length), "f8", **attributes))})

    write_with()
    run()
    expected = read()
    write_with(_FillValue=NAN, missing_value=-9999.0, units="K")
    resume()
    assert_same_bits(read(), expected)
    digests = {digest()}
    changes = [dict(_FillValue=1), dict(_FillValue=length - 1), dict(scale_factor=2.0), dict(add_offset=2.0)]
    for attributes in changes:
        write_with(**attributes)
        run()
        digests.add(digest())
    assert len(digests) == 1 + len(changes)
    write_with(add_offset=3.0)
    assert "has changed" in messages(resume(code=2).stderr)[0]


def test_the_digest_of_chunks_that_count_as_stored():
    write({"big": dict(kind="scan"), "small": dict(kind="scan", x=S)})
    with h5py.File("in.h5", "a") as file:
        file["big"].create_dataset("x", (10**7,), "f8", chunks=(1000,), fillvalue=2)[0] = 1
    run("--only", "small")
    for marker, code in ((NAN, 0), (2.0, 2)):
        with h5py.File("in.h5", "a") as file:
            file["big/x"].attrs["_FillValue"] = marker
        resume("--only", "small", code=code)
