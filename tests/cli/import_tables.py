"""Delimited tables, as people and programs save them."""

import numpy as np
from imports import assert_array, assert_faults, assert_inputs, imported

MATRIX = [[1.5, -2], [3, 4000]]


def test_tables_in_every_dress():
    texts = [
        "1.5,-2\n3,4000\n",
        "1.5, -2,\n3, 4000,\n,,\n",
        "1.5;-2;\n3;4000;\n",
        "1.5\t-2\t\n3\t4000\t\n",
        "  1.5     -2\n  3 \t 4e3  \n",
        '"1.5","-2"\n"3"," 4000"\n',
        '"a; b","c, ""d"""\n1.5,-2\n3,4000\n',
        "first column\tsecond column\n1.5\t-2\n3\t4000\n",
        "温度,größe\n1.5,-2\n3,4000\n",
        "# made by hand\n% x y\n1.5 -2\n# between\n3 4000\n",
        ",0,1\n0,1.5,-2\n1,3,4000\n",
        '"","V1","V2"\n"r1",1.5,-2\n"r2",3,4000\n',
    ]
    assert_inputs([(text, MATRIX) for text in texts] + [("1 2\n3 4\n", [[1, 2], [3, 4]])], "a", np.float64)


def test_flags_settle_what_a_table_leaves_open():
    commas = ["1,5;-2\n3;4000\n", "1,5 -2\n3,0 4000\n", "1,5\t-2\n3\t4,0e3\n"]
    assert_inputs([(text, MATRIX) for text in commas], "a", np.float64, "--decimal", "comma")
    assert_inputs([("1.500;-2\n3;4000\n", MATRIX)], "a", np.float64, "--decimal", ".")
    assert_inputs([("1,234\n5,007\n", [[1, 234], [5, 7]])], "x", np.int64, "--kind=scan", "--delimiter=,")
    titled = "Run 7\n\nnote,y,x\na; b,-2,1.5\n,4000,3\n"
    assert_inputs([(titled, MATRIX)], "a", np.float64, "--skip-lines", "1", "--columns", "X,2")
    assert_inputs([("# t x\n1 5\n2 6\n", [5, 6])], "x", np.int64, "--kind", "scan", "--columns", "x")


def test_doubtful_tables_are_refused_with_the_fix():
    cases = [
        ("1,5\n2,25\n", 1, '"1,5", like every row, could be one number'),
        ("1,234.5\n12,345\n", 1, "--delimiter comma"),
        ("7,1,000\n8,2,500\n", 1, '"000" looks like part of a number'),
        ("1;2\n3,5;4\n", 2, "--decimal comma"),
        ("1,5 2\n3,5 4\n", 1, "--decimal comma"),
        ("7\n1,234\n", 2, "group thousands"),
        ("1;2\n1.500;4\n", 2, "--decimal point"),
        ("1,2,3\n4,5\n", 2, "has 2 cells, but line 1 has 3"),
        ("1,2,3\n4,,6\n", 2, "column 2 is empty"),
        ("1\t2\t3\n\t5\t6\n", 2, "column 1 is empty"),
        ('x\n1\n""\n2\n', 3, "column 1 is empty"),
        ("NA\n1\n", 1, '"NA" is not a number'),
        ("1\n#N/A\n2\n", 2, '"#N/A" is not a number'),
        ("1O\n2\n", 1, '"1O" is not a number'),
        ("\u22125\n2\n", 1, "is not a number"),
        ("\uff15\n2\n", 1, "is not a number"),
        ("Title\na,b\n1,2\n", 2, "--skip-lines 1"),
        ("name,x\npear,2\n", 2, "--columns"),
        (",a,b\nr,1,2\nTotal,1,2\n", 3, "row of totals"),
        ('1,"2\n', 1, "not closed"),
        ("a,b\n", 1, "without a row of numbers"),
        (f"{2**53 + 1}\n0.5\n", 2, "would round an integer of line 1"),
    ]
    assert_faults(cases, "--kind", "scan")
    columns = [("a,b\n1,2\n", 1, 'has "x", but no single column'), ("x,x\n1,2\n", 1, "no single column")]
    assert_faults([*columns, ("x\n1\n", 1, "from 1 to 1")], "--kind", "scan", "--columns", "x,2")


def test_rows_that_may_not_be_data_get_a_warning():
    jobs = imported({"t": "0,1,2\n5,6,7\n"}, "--kind", "scan", warning="t:1: this row is read as data")
    assert_array(jobs["t"]["x"], [[0, 1, 2], [5, 6, 7]], np.int64)
    imported({"t.csv": "0\n5\n"}, "--kind", "scan", warning="--skip-lines 1")
    assert imported({"t.csv": "0\n5\n"}, "--kind", "scan", "--skip-lines", "0")["t"]["x"].tolist() == [0, 5]
    jobs = imported({"t": "1,2\n,\n3,4\n"}, warning="t:2: this row has only empty cells")
    assert_array(jobs["t"]["a"], [[1, 2], [3, 4]], np.float64)


def test_a_scan_keeps_integers_and_takes_lines_as_vectors():
    texts = {
        "column": f"x\n{2**53 + 1}\n-2\n",
        "row": f"1 {2**64 - 1}",
        "mixed": "1\n2.5\nNaN\n-inf\n",
        "pairs": "2 9\n1 2\n3 4\n",
    }
    jobs = imported(texts, "--op", "max")
    assert_array(jobs["column"]["x"], [2**53 + 1, -2], np.int64)
    assert_array(jobs["row"]["x"], [1, 2**64 - 1], np.uint64)
    assert_array(jobs["mixed"]["x"], [1, 2.5, np.nan, -np.inf], np.float64)
    assert_array(jobs["pairs"]["x"], [[2, 9], [1, 2], [3, 4]], np.int64)
