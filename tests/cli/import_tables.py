"""Delimited tables, as people and programs save them."""

import numpy as np
import pytest
from imports import assert_array, assert_faults, assert_inputs, assert_readings, imported, save
from runner import quintet, read, run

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
        '"V1" "V2"\n"1" 1.5 -2\n"2" 3 4000\n',
        "V1 V2\n1 1.5 -2\n2 3 4000\n",
        "     0     1\n0  1.5    -2\n1  3.0  4000\n",
        "0,1\n1.5,-2\n3,4000\n",
        "0,1,2\nx,1.5,-2\ny,3,4000\n",
        "0,1.5,-2\n1,3,4000\n",
        "year,x,y\n1990,1.5,-2\n2000,3,4000\n",
        "node,1,2\nx,1.5,-2\ny,3,4000\n",
        "2024-01-31 06:00,1.5,-2\n1.2.2024,3,4000\n",
        ",a,b\nx,1.5,-2\ny,3,4000\nTotal,4.5,3998\n",
        "1,5;-2\n3;4000\n",
        "1,5\t-2\n3\t4000\n",
        '"1,5",-2\n3,4000\n',
        "sep=;\n2x2 matrix;;\n;;\n;1,5;-2\n;;\n;3;4000\n\nSource: a book\n",
        "Measured on 3 May\n1.5 -2\n3 4000\n",
        '"x\n(m)","y\r\n""net"""\n1.5,-2\n3,4000\n',
        'part,x,y\n"two\nlines",1.5,-2\n5" nail,3,4000\n',
        "part,x,y\nsum1,1.5,-2\n3M,3,4000\nSource: a book,,\n",
        "age,x,y\nunit,1/s,kg\n0-4,1.5,-2\n5-9,3,4000\n",
        "part,x,y\n,-,-\na,1.5,-2\nb,3,4000\n",
        "x,y\n,kg\n1.5,-2\n3,4000\n",
        '"(0, 1]",1.5,-2\n"(1, 2]",3,4000\n',
        "0,1\n0,1.5,-2\n1,3,4000\n",
        '"1" 1.5 -2\n"2" 3 4000\n',
        "x,y,Total\n1.5,-2,-0.5\n3,4000,4003\n",
        "2\n1.5 -2\n3 4000\n",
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
        ("7\n1,234\n", 1, "group thousands"),
        ("x\n1,5\n2,25\n", 2, "could be one number"),
        ("1,500 2\n3 4\n", 1, "--decimal comma"),
        ("1,5;2\n3.5;4\n", 2, "differ in their decimal marks"),
        ("1\n#DIV/0!\n2\n", 2, '"#DIV/0!" is not a number'),
        ("month,cost\nMay,$3\nJune,$4\n", 2, '"$3" is not a number'),
        ("5 kg\n600 g\n", 1, '"kg" is not a number'),
        ("a,b\n1,2\nx,y\n3,4\n", 3, '"x" is not a number'),
        ("1\n2\nthree\n", 3, '"three" is not a number'),
        ("7 2\n3.5,4,1\n5,6,1\n", 1, '"7 2" is not a number'),
        (",1,2\n1,5,6\n2,7,9\n", 1, "--keep header"),
        ("about 4,1,2\n3,5,6\n", 1, '"about 4" is not a number'),
        ("3 3\n1 2 3\n4 5 6\n", 1, "not the table's size, 2 x 3"),
        ("1;2\n1.500;4\n", 2, "--decimal point"),
        ("1,2,3\n4,5\n", 2, "has 2 cells, but line 1 has 3"),
        ("1O\n2\n", 1, '"1O" is not a number'),
        ("\u22125\n2\n", 1, "is not a number"),
        ("\uff15\n2\n", 1, "is not a number"),
        (",a,b\nr,1,2\nTotal,1,2\n", 3, "row of totals"),
        ('1,"2\n', 1, "not closed"),
        ('part,x\n"two\nlines",1\nnail,2O\n', 4, '"2O" is not a number'),
        ('part,x\nnail,1\n",2\n",3\n', 3, "not closed"),
        ("day,rain\nMon,lost\nTue,3\n", 2, '"lost" is not a number'),
        ("a,b\n(5),3\n(6),4\n", 2, '"(5)" is not a number'),
        ("1,(2+3j)\n1,(4-1e-05j)\n", 1, '"(2+3j)" is not a number'),
        ("k,c\n1,(-0+2j)\n1,(4+1j)\n", 2, '"(-0+2j)" is not a number'),
        ("k,c\n1,0.5j\n1,2j\n", 2, '"0.5j" is not a number'),
        ("k,c\n1,1j\n1,2j\n", 2, '"1j" is not a number'),
        ("a,b\n", 1, "without a row of numbers"),
        (f"{2**53 + 1}\n0.5\n", 2, "would round an integer of line 1"),
    ]
    assert_faults(cases, "--kind", "scan")
    columns = [("a,b\n1,2\n", 1, 'has "x", but no single column'), ("x,x\n1,2\n", 1, "no single column")]
    assert_faults([*columns, ("x\n1\n", 1, "from 1 to 1")], "--kind", "scan", "--columns", "x,2")


def test_only_a_scan_takes_missing_values():
    gaps = ["a,b\n1.5,\nNA,4\n", "1.5\t\n#N/A\t4\n", "day;a;b\nMon;1,5;\nTue;;4\n"]
    assert_inputs([(text, [[1.5, np.nan], [np.nan, 4]]) for text in gaps], "x", np.float64, "--kind", "scan")
    lines = ['x\n""\n1\n', "NA\n1\n", "day,x\n2024-01-01,\n2024-01-02,1\n"]
    assert_inputs([(text, [np.nan, 1]) for text in lines], "x", np.float64, "--kind", "scan")
    assert_faults([("1,2\n,4\n", 2, "column 1 is empty"), ("1,2\nNA,4\n", 2, '"NA" is not a number')])


SCAN, RREF = "--kind=scan", "--modulus=7"
BODY = [[4, 1, 2], [1, 5, 3], [2, 0, 7]]


def csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("kind", "head", "part", "kept", "dropped"),
    [
        (RREF, "", "header", [[0, 1, 2], *BODY], BODY),
        (SCAN, "", "header", [[2020, 2021, 2022], *BODY], BODY),
        (SCAN, "", "header", [[0], [5], [3]], [5, 3]),
        (RREF, "", "header", [[3, 2], [1, 2], [3, 4], [5, 6]], [[1, 2], [3, 4], [5, 6]]),
        (RREF, "", "index", [[i, *row] for i, row in enumerate(BODY)], BODY),
        (RREF, "n,x,y,z\n", "index", [[i + 1, *row] for i, row in enumerate(BODY)], BODY),
        (SCAN, "year,rain\n", "index", [[1990, 3], [2000, 8]], [3, 8]),
        (SCAN, "", "header", [[2020, 2015, 2005], *BODY], BODY),
        (SCAN, "", "index", [[1, 0.5], [2, 0.7], [3, 0.9]], [0.5, 0.7, 0.9]),
        (SCAN, "", "index", [[101, 5], [102, -3], [103, 8], [104, 1]], [5, -3, 8, 1]),
        (RREF, "", "index", [[1, 1, 0], [2, 0, 0], [3, 1, 1], [4, 0, 1]], [[1, 0], [0, 0], [1, 1], [0, 1]]),
        (RREF, "Item No,x\n", "index", [[7, 3], [4, 8]], [[3], [8]]),
        (SCAN, "x\n", "total", [[1.33], [2.33], [4.33], [8.0]], [1.33, 2.33, 4.33]),
        (RREF, "x,y,z,all\n", "total", [[*row, sum(row)] for row in BODY], BODY),
        (RREF, "", "total", [[12, 70], [35, 9], [8, 28], [55, 107]], [[12, 70], [35, 9], [8, 28]]),
        (SCAN, "", "total", [*BODY, [7, 6, 12]], BODY),
        (RREF, "x,y,z\n", "total", [*BODY, [7, 6, 12]], BODY),
    ],
)
def test_numbers_that_could_be_no_data(kind, head, part, kept, dropped):
    readings = {f"--keep {part}": np.squeeze(kept), f"--drop {part}": dropped}
    assert_readings(head + csv(kept), "x" if kind == SCAN else "a", readings, kind)


def test_margins_of_a_square_matrix():
    rows = [[*row, sum(row)] for row in [*BODY, [7, 6, 12]]]
    assert_readings("x,y,z,all\n" + csv(rows), "a", {"--keep total": rows, "--drop total": BODY})


def test_a_header_that_is_one_name_short():
    rows = [[1, 4, 9], [2, 1, 5], [3, 2, 7]]
    cases = ["x,y\n" + csv(rows), "V1 V2\n" + csv(rows).replace(",", " ")]
    assert_inputs([(text, [[4, 9], [1, 5], [2, 7]]) for text in cases], "a", np.int64, RREF)
    readings = {"--keep index": [[9, 4, 1], [3, 2, 5]], "--drop index": [[4, 1], [2, 5]]}
    assert_readings(" x y\n9 4 1\n3 2 5\n", "a", readings, RREF)


def test_a_header_of_numbers_is_doubted_whichever_columns_are_taken():
    readings = {"--keep header": [2, 2, 3, 7], "--drop header": [2, 3, 7]}
    assert_readings(csv([[0, 1, 2], *BODY]), "x", readings, SCAN, "--columns=3")


@pytest.mark.parametrize(("scale", "first"), [([10, 20, 30], 4), ([0.5, 1, 1.5], 4), ([5, 20, 50], 4.5)])
def test_a_scale_over_labelled_rows(scale, first):
    body = [[first, 1, 2], *BODY[1:]]
    text = csv([label, *row] for label, row in zip(["Depth", "clay", "silt", "sand"], [scale, *body]))
    assert_readings(text, "x", {"--keep header": [scale, *body], "--drop header": body}, SCAN)
    assert_inputs([(text, body)], "a", np.float64)


def test_empty_lines_that_could_be_missing_values():
    for text, row in {"1\n2\n\n4\n": 1, "a,b\n1,1\n2,2\n,\n4,4\n": np.ones(2)}.items():
        kept, dropped = (np.multiply.outer(x, row) for x in ([1, 2, np.nan, 4], [1, 2, 4]))
        assert_readings(text, "x", {"--keep blanks": kept, "--drop blanks": dropped}, SCAN)
    assert_inputs([("1\n\n2\n\n4\n\n", [1, 2, 4])], "x", np.int64, SCAN)


def test_triplets():
    rows = [[1, 1, 4], [1, 2, 5], [2, 1, 6], [3, 3, 1]]
    sparse = np.array([[4, 5, 0], [6, 0, 0], [0, 0, 1]])
    assert_readings(csv(rows), "a", {"--format table": rows, "--format triplets": sparse}, RREF)
    octave = "# nnz: 1\n# rows: 2\n# columns: 3\n1 2 5\n"
    assert_readings(octave, "a", {"--format triplets": [[0, 5, 0], [0, 0, 0]]}, RREF)
    assert_readings("row,col,value\n0,1,5\n", "a", {"--format triplets": [[0, 5]]}, RREF)
    faults = [("1 1 2\n1 1 3\n", 2, "line 1 too"), ("1 1 2\n-1 1 3\n", 2, "no row"), ("1 1\n", None, "three")]
    assert_faults(faults, RREF, "--format", "triplets")


def test_structured_matrices_are_taken_as_they_stand():
    matrices = [[[0, 1], [1, 0], [1, 1]], [[1, 2, 3], [4, 5, 6], [5, 7, 9]], [*BODY, [7, 6, 12]]]
    for n in range(2, 7):
        i, j = np.indices((n, n))
        matrices += [i == j, i + j, abs(i - j), (j - i) % n, (i + 1) * (j + 1), (i + 1) ** j, n * i + j + 1]
        matrices += [
            (i + 1) ** (j + 1),
            ((i + 1) ** (j + 1))[:, :3],
            ((i + 1) ** j)[:, :3],
            (i + j + 1)[:, :3],
        ]
    matrices = [np.array(matrix, int) for matrix in matrices]
    cases = [(csv(matrix).replace(",", mark), matrix) for matrix in matrices for mark in ", "]
    assert_inputs(cases, "a", np.int64, RREF)
    truths = [",0,1\n0,True,False\n1,FALSE,TRUE\n", "0,1\nTrue,False\nFalse,True\n"]
    assert_inputs([(text, np.eye(2)) for text in truths], "a", np.int64, "--modulus=2")
    assert imported({"x.csv": "0.0\n1.5\n"}, SCAN)["x"]["x"].tolist() == [0, 1.5]


def test_the_matrix_decides_how_its_sides_are_read():
    for sides in ["0\n4\n7\n", "2\n4\n7\n", "4\n\n7\n"]:
        save({"b.csv": sides})
        assert imported({"t": "2,1\n1,3\n"}, "--b", "b.csv")["t"]["b"].tolist() == [4, 7]
    save({"b.csv": "0\n7\n"})
    assert imported({"t": "2,1\n1,3\n"}, "--b", "b.csv")["t"]["b"].tolist() == [0, 7]


def test_a_table_with_a_header_is_scanned_down_its_columns():
    files = {
        "bare": "5 2\n3 4\n",
        "named": "a,b\n5,2\n3,4\n",
        "noted": "# a b\n5 2\n3 4\n",
        "row": "a,b\n5,2\n",
    }
    down = [[5, 2], [8, 6]]
    for texts, flags, sums in [
        (files, [], {"bare": [[5, 7], [3, 7]], "named": down, "noted": down, "row": [[5, 2]]}),
        ({"t": files["named"]}, ["--axis=1"], {"t": [[5, 7], [3, 7]]}),
        ({"t": "0,1\n5 ,2\n3 ,4\n"}, ["--skip-lines=1"], {"t": down}),
    ]:
        imported(texts, SCAN, *flags)
        run()
        assert {name: job["y"].tolist() for name, job in read().items()} == sums


def test_the_summary_accounts_for_every_line():
    save({"t": "old\nRain\n# mm\nday,,x,y\nMon,,1,2\n\nTue,,3,9\nTotal,,4,11\n\nThe end\n"})
    done = quintet("import", "t", SCAN, "--skip-lines=1", "--drop=total", "--columns=x", "-o", "in.h5")
    assert (
        "  left out of t: line 1 (skipped), line 2 (title), line 4 (header), line 3 (comment), "
        "lines 6 and 9 (empty), line 8 (total), line 10 (footer), "
        "column 1 (labels), column 2 (empty), column 4 (not used)\n"
    ) in done.stdout
    save({"t": ',part,"x\nnet"\n,,kg\n,nail,5\n'})
    assert "t: lines 1 to 3 (header)," in quintet("import", "t", "-o", "units.h5").stdout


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
