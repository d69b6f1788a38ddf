"""The published layouts of knapsack instances, and tables of items."""

import numpy as np
import pytest
from imports import assert_array, assert_faults, assert_readings, imported
from runner import read, run

PAIRS = "3 10\n5 4\n4 6\n7 3\n"
KPLIB = "\n3\n10\n\n5 4\n4 6\n7 3\n"
NUMBERED = "3\n0 5 4\n1 4 6\n2 7 3\n10\n"


def named(name, capacity, optimum, *items):
    lines = [f"{i + 1},{value},{weight},0" for i, (value, weight) in enumerate(items)]
    return "\n".join(
        [name, f"n {len(items)}", f"c {capacity}", f"z {optimum}", "time 0.00", *lines, "-----\n\n"]
    )


FIRST = named("first", 10, 12, (5, 4), (4, 6), (7, 3))
SECOND = named("second", 4, 9, (9, 4), (1, 1), (2, 2))


def assert_items(job, capacity):
    assert job["kind"] == "knapsack"
    assert_array(job["values"], [5, 4, 7], np.int64)
    assert_array(job["weights"], [4, 6, 3], np.int64)
    assert_array(job["capacity"], capacity, np.int64)


def test_the_published_layouts():
    padded = FIRST.replace("\n", ",,\n")
    files = {"a": PAIRS, "b": PAIRS + "1 0 1 \n", "c": NUMBERED, "d": FIRST, "e": padded}
    jobs = imported(files | {"f": KPLIB, "g": PAIRS.replace(" ", ","), "h": NUMBERED.replace(" ", ";")})
    assert len(jobs) == 8
    assert jobs["d"]["user_name"] == "first"
    for job in jobs.values():
        assert_items(job, 10)


def test_instances_of_one_size_are_one_batch():
    jobs = imported({"same.csv": FIRST + SECOND, "mixed.csv": SECOND + named("small", 2, 8, (8, 2)) + FIRST})
    names = {"same": [b"first", b"second"], "mixed/n=1": [b"small"], "mixed/n=3": [b"second", b"first"]}
    assert {path: list(job["user_names"]) for path, job in jobs.items()} == names
    assert_array(jobs["same"]["weights"], [[4, 6, 3], [4, 1, 2]], np.int64)
    assert run().stderr == ""
    for path, optima in {"same": [12, 9], "mixed/n=1": [8], "mixed/n=3": [9, 12]}.items():
        assert read()[path]["value"].tolist() == jobs[path]["user_optimum"].tolist() == optima
        assert read()[path]["user_optimum"].tolist() == optima


def test_capacities_from_the_flag():
    files = {
        "numbered": NUMBERED,
        "flagged": PAIRS + "1 0 1\n",
        "bare": "5,4\n4,6\n7,3\n",
        "headed": "Name;Weight;Profit\nan axe;4;5\nrope;6;4\n;3;7\n",
        "commented": "# weight,value\n4,5\n6,4\n3,7\n",
        "many": FIRST + SECOND,
    }
    jobs = imported(files, "--capacity", "3:9:3,13")
    assert_array(jobs.pop("many/1")["values"], [9, 1, 2], np.int64)
    assert len(jobs) == 6
    for job in jobs.values():
        assert_items(job, [3, 6, 9, 13])
        assert "user_optimum" not in job
    run()
    assert read()["headed"]["value"].tolist() == [7, 7, 12, 16]


def test_tables_of_items_in_every_dress():
    texts = [
        KPLIB,
        PAIRS,
        "5 4\n4 6\n7 3\n",
        "wt,val\n4,5\n6,4\n3,7\n",
        "Item,Weight (kg),Value ($),Value per kg\nsaw,4,5,1.25\nnet,6,4,0.67\npan,3,7,2.33\n",
        "# Weight (kg) Value ($)\n# run 4\n4 5\n6 4\n3 7\n",
        "weight value\n4,5\n6,4\n3,7\n",
        "Packing list\nsaw,5,4\nnet,4,6\npan,7,3\n",
        "Owner,Ann,\nBags,2,\n,,\nItem,Weight,Value\n,kg,EUR\nsaw,4,5\nDim sum,6,4\npan,3,7\n,,\nNo more,,\n",
        '"weight" "value"\n"1" 4 5\n"2" 6 4\n"3" 3 7\n',
        "Details,Values,\nitem,weight,value\nsaw,4,5\nnet,6,4\npan,3,7\n",
        "1,5,4\n2,4,6\n3,7,3\n",
        ",0,1\n0,5,4\n1,4,6\n2,7,3\n",
        '"V1","V2"\n5,4\n4,6\n7,3\n',
        'Item,"Weight\n(kg)",Value\nUnit,kg,EUR\nsaw,4,5\nnet,6,4\npan,3,7\n',
    ]
    jobs = imported({f"case{index}": text for index, text in enumerate(texts)}, "--capacity", "7")
    assert len(jobs) == len(texts)
    for job in jobs.values():
        assert_items(job, 7)


@pytest.mark.parametrize(
    ("text", "other", "flag", "other_flag"),
    [
        (PAIRS.replace("10", "5"), [3, 5, 4, 7], "--format knapsack", "--format table"),
        (PAIRS.replace(" ", ","), [3, 5, 4, 7], "--format knapsack", "--format table"),
        ("0,1\n5,4\n4,6\n7,3\n", [0, 5, 4, 7], "--drop header", "--keep header"),
        ("5,4\n4,6\n7,3\n16,13\n", [5, 4, 7, 16], "--drop total", "--keep total"),
        ("item,v,w\na,5,4\nb,4,6\nc,7,3\nGrand Total,9,9\n", [5, 4, 7, 9], "--drop total", "--keep total"),
        (
            "item,v,w\n#2 pencils,9,1\na,5,4\nb,4,6\nc,7,3\n",
            [9, 5, 4, 7],
            "--drop comments",
            "--keep comments",
        ),
    ],
)
def test_a_row_that_could_be_an_item(text, other, flag, other_flag):
    assert_readings(text, "values", {flag: [5, 4, 7], other_flag: other}, "--capacity", "7")


def test_an_instance_that_is_cut_short_is_no_table():
    texts = [PAIRS.removesuffix("7 3\n"), "4,10\n5,4\n4,6\n", "100 995\n", "100 995\n" + "7 999\n5 20\n" * 6]
    assert_faults([(text, 1, "cut short; give --format table") for text in texts], "--capacity", "7")
    assert_faults([("2 50\n5 4\n4 6\n7 3\n", 1, "--format knapsack")], "--capacity", "7")
    assert imported({"t": "120 30\n100 20\n60 10\n"}, "--capacity", "7")["t"]["values"].size == 3


def test_a_first_line_that_could_be_a_matrix():
    assert imported({"k": "1 9\n5 4\n"}, "--kind", "knapsack")["k"]["capacity"] == 9
    assert_faults([("2 2\n4 1\n3 5\n", 1, "the size of a matrix, or the number of items")])
    assert imported({"k": "2 2\n4 1\n3 5\n"}, "--format", "table")["k"]["a"].tolist() == [[4, 1], [3, 5]]


def test_malformed_instances():
    cases = [
        ("2 10\nnan 4\n4 6\n", 2, '"nan" is not a whole number'),
        ("2 10\n5 -4\n4 6\n", 2, "is negative"),
        (f"2 10\n{2**63} 4\n4 6\n", 2, "below 2^63"),
        (f"2 {2**63}\n5 4\n4 6\n", 1, "the capacity is"),
        (f"{2**62} 10\n5 4\n4 6\n", 3, "cut short"),
        (PAIRS + "8 1\n", 5, "follows the 3 items"),
        (PAIRS + "1 0 1\n1 0 1\n", 6, "where the file should end"),
        (NUMBERED.removesuffix("10\n"), 4, '"capacity" is needed'),
        (NUMBERED.replace("3\n", "4\n", 1), 5, "id value weight"),
        (FIRST.replace("n 3", "n 4"), 9, "i,value,weight,x"),
        (FIRST.replace("n 3", "n 2"), 8, '"-----" is needed'),
        (FIRST + SECOND.replace("c 4\n", ""), 13, '"c capacity" is needed'),
        (FIRST + "third\nn 2\n", 12, "cut short"),
        ("5,4\n4,6\n", None, "give --capacity"),
        ("1,5,4\n2,4,6\n", 1, "found 3 columns"),
        ("item weight in kg value\nsaw 4 5\n", 1, "the weight before the value"),
        ("item,weight,value\nsaw,tbd,tbd\nnet,6,4\n", 2, '"tbd" is not a number'),
        (KPLIB.replace("7 3\n", ""), 6, "that line 2 announces"),
        ('w,v\n4,"1,500"\n', 2, "or group thousands"),
        ("cost,mass\n5,4\n", 1, "--columns"),
        ("1 1 M\n0 0 0\n", None, "a list of items is needed"),
    ]
    assert_faults(cases, "--kind", "knapsack")


def test_decimals_are_scaled_exactly():
    files = {"pairs": "3 7.25\n0.1 3.10\n2 4.15\n2.5e-1 1e-3\n", "numbered": "2\n0 5 0.5\n1 6 2\n3\n"}
    jobs = imported(files)
    assert_array(jobs["pairs"]["weights"], [3100, 4150, 1], np.int64)
    assert_array(jobs["pairs"]["values"], [0.1, 2, 0.25], np.float64)
    assert_array(jobs["numbered"]["values"], [5, 6], np.int64)
    assert [(job["capacity"], job["user_weight_scale"]) for job in (jobs["pairs"], jobs["numbered"])] == [
        (7250, 1000),
        (30, 10),
    ]
    job = imported({"table.csv": "weight;value\n0,29;1,5\n3;2\n"}, "--capacity", "3,4")["table"]
    assert (job["weights"].tolist(), job["values"].tolist(), job["capacity"].tolist()) == (
        [29, 300],
        [1.5, 2],
        [300, 400],
    )
    faults = [
        ("1 375\n1 0.30000000000000004\n", None, "with 17 decimals, and some reach 2^63"),
        ("1 5\n1 1e-19\n", 2, "has too many digits"),
        ("1 5\n1 -0.5\n", 2, "is negative"),
        ("2 5\n0.5 1\n9007199254740993 1\n", None, "would round the value 9007199254740993"),
    ]
    assert_faults(faults, "--format", "knapsack")


@pytest.mark.parametrize(
    ("weight", "capacities", "scale", "scaled"),
    [
        ("2", "7.5", 10, [75]),
        ("2.125", "7.5,3", 1000, [7500, 3000]),
        ("2.5", "1:1.5:0.25,1e-3", 1000, [1000, 1250, 1500, 1]),
        ("2.5", "2.5e3,7.00,2^3-1", 10, [25000, 70, 70]),
    ],
)
def test_capacities_with_decimals(weight, capacities, scale, scaled):
    job = imported({"t.csv": f"value,weight\n3,{weight}\n4,1\n"}, "--capacity", capacities)["t"]
    assert job["user_weight_scale"] == scale
    assert job["weights"].tolist() == [float(weight) * scale, scale]
    assert np.ravel(job["capacity"]).tolist() == scaled
