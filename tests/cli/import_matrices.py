"""Matrix Market, SMS and alist files, rows of bits, and the numbers in them."""

import gzip

import numpy as np
from imports import assert_array, assert_faults, assert_inputs, imported, market, refusal, save

REAL = "coordinate real general"


def test_every_matrix_market_variety():
    symmetric = [[1, 2, 3], [2, 4, 5], [3, 5, 6]]
    skew = [[0, -1, -2], [1, 0, -3], [2, 3, 0]]
    cases = [
        (market(REAL, "% note", "2 2 3", "2 1 -.5", "1 1 1e3", "2 2 +4."), [[1000, 0], [-0.5, 4]]),
        (market("coordinate integer general", "2 2 1", "1 2 -7"), [[0, -7], [0, 0]]),
        (market("coordinate pattern general", "2 2 2", "1 2", "2 2"), [[0, 1], [0, 1]]),
        (market("coordinate pattern symmetric", "2 2 2", "2 1", "2 2"), [[0, 1], [1, 1]]),
        (market("coordinate real symmetric", "2 2 2", "1 2 0.1", "1 1 3"), [[3, 0.1], [0.1, 0]]),
        (market("coordinate real skew-symmetric", "2 2 2", "2 1 0.1", "1 1 0"), [[0, -0.1], [0.1, 0]]),
        (market("coordinate integer skew-symmetric", "3 3 3", "2 1 1", "1 3 -2", "3 2 3"), skew),
        (market("array real general", "2 2", *"1234"), [[1, 3], [2, 4]]),
        (market("array integer symmetric", "3 3", *"123456"), symmetric),
        (market("array real skew-symmetric", "3 3", *"123"), skew),
        (market("array real skew-symmetric", "1 1"), [[0]]),
        (market("array real general", "0 0"), np.zeros((0, 0))),
        (market("coordinate integer hermitian", "2 2 2", "1 1 4", "2 1 3"), [[4, 3], [3, 0]]),
        (market("array real hermitian", "3 3", *"123456"), symmetric),
        (market(REAL + " (made from a symmetric one)", "1 1 1", "1 1 2"), [[2]]),
        (market("coordinate pattern general", "2 2 2", "1 2 1.0", "2 2"), [[0, 1], [0, 1]]),
        (market(REAL, "1 1 3", "1 1 0", "1 1 -0.0", "1 1 2.5"), [[2.5]]),
        (market(REAL, "2 2 0"), np.zeros((2, 2))),
    ]
    assert_inputs(cases, "a", np.float64)


def test_complex_matrix_market():
    hermitian = [[1, 2 - 3j], [2 + 3j, 4]]
    cases = [
        (market("coordinate complex general", "2 2 2", "1 2 .5 -1", "2 2 0 3"), [[0, 0.5 - 1j], [0, 3j]]),
        (market("coordinate complex symmetric", "2 2 1", "2 1 2 3"), [[0, 2 + 3j], [2 + 3j, 0]]),
        (market("coordinate complex skew-symmetric", "2 2 1", "2 1 2 3"), [[0, -2 - 3j], [2 + 3j, 0]]),
        (market("coordinate complex hermitian", "2 2 3", "1 1 1 0", "1 2 2 -3", "2 2 4 0"), hermitian),
        (market("array complex hermitian", "2 2", "1 0", "2 3", "4 0"), hermitian),
        (market("array complex general", "2 2", "1 0", "2 3", "2 -3", "4 0"), hermitian),
    ]
    assert_inputs(cases, "a", np.complex128)
    assert_faults([(cases[0][0], 1, "takes no complex numbers")], "--modulus=7")


def test_a_family_from_its_terms():
    terms = {"k.txt": "2 1\n1 3\n", "c.mtx": market("coordinate complex general", "2 2 1", "1 2 0 5")}
    save({"sweep.csv": "k,c\n1,0.5\n1,-2\n1,7\n", "f.txt": "4\n9\n", "wide.txt": "1 5 3\n4 2 6\n7 8 1\n"})
    job = imported(terms, "--coefficients", "sweep.csv", "--b", "f.txt")["sweep"]
    assert_array(job["terms"], [[[2, 1], [1, 3]], [[0, 5j], [0, 0]]], np.complex128)
    assert_array(job["coefficients"], [[1, 0.5], [1, -2], [1, 7]], np.float64)
    assert_array(job["b"], [4, 9], np.float64)
    assert "all terms need one size" in refusal("k.txt", "wide.txt", "--coefficients", "sweep.csv")[0]
    assert "but there are 2 terms" in refusal(*terms, "--coefficients", "wide.txt")[0]


def test_random_matrices_keep_every_bit(rng):
    dense = rng.standard_normal((97, 97)) * 10.0 ** rng.integers(-300, 300, (97, 97))
    sparse = np.zeros((300, 300))
    places = rng.permutation(np.r_[0, 4095, 4096, 8191, 8192, 89999, 40000:40100])
    sparse.flat[places] = rng.standard_normal(len(places))
    entries = [f"{at // 300 + 1} {at % 300 + 1} {sparse.flat[at]:.17g}" for at in places]
    cases = [
        (market("array real general", "97 97", *(f"{value:.17g}" for value in dense.T.flat)), dense),
        (market(REAL, f"300 300 {len(entries)}", *entries), sparse),
        ("\n".join(",".join(f"{value:.18e}" for value in row) for row in dense), dense),
    ]
    assert_inputs(cases, "a", np.float64)


def test_sms_and_integers_of_64_bits():
    signed = [
        ("2 3 M\n2 3 -7\n1 1 5\n0 0 0\n", [[5, 0, 0], [0, 0, -7]]),
        ("0 0 M\n0 0 0", np.zeros((0, 0))),
        (f"1 2 M\n1 1 {-(2**63)}\n1 2 {2**63 - 1}\n0 0 0\n", [[-(2**63), 2**63 - 1]]),
        (market("array real general", "1 3", "1.20e1", "-300D-2", f"{2**53}.0"), [[12, -3, 2**53]]),
        (market("array integer general", "2 1", str(2**53 + 1), "-0"), [[2**53 + 1], [0]]),
    ]
    assert_inputs(signed, "a", np.int64, "--modulus", "7")
    unsigned = [(f"1 3 M\n1 1 {2**63}\n1 3 {2**64 - 1}\n0 0 0\n", [[2**63, 0, 2**64 - 1]])]
    assert_inputs(unsigned, "a", np.uint64, "--modulus", "7")


def test_reals_as_programs_write_them():
    words = ["1.5D+02", "1.5d-2", "0.25-100", "5e-324", "1.7976931348623157e308", "0e999999999999999999999"]
    values = [150, 0.015, 0.25e-100, 5e-324, 1.7976931348623157e308, 0]
    words += [str(10**22), str(-(2**64)), f"{2**53 + 1}.0"]
    values += [1e22, -(2.0**64), 2.0**53]
    cases = [(word, [[value]]) for word, value in zip(words, values, strict=True)]
    cases.append((market("array real general", "1 1", str(2**53 + 1)), [[2.0**53]]))
    assert_inputs(cases, "a", np.float64)


def test_numbers_are_never_changed():
    def sms(*values):
        return "\n".join(["1 2 M", *(f"1 {i + 1} {value}" for i, value in enumerate(values)), "0 0 0"])

    integers = [
        (sms("1.00000000000000000001"), 2, "not a whole number"),
        (sms("1e-400"), 2, "not a whole number"),
        (sms("nan"), 2, "not a whole number"),
        (sms("1e18"), 2, "past 2^53"),
        (sms("1/2"), 2, '"1/2" is not a number'),
        (sms("0x1g"), 2, "is not a number"),
    ]
    assert_faults(integers, "--modulus", "7")
    reals = [
        ("1e309", 1, "outside float64's range"),
        ("-1e-400", 1, "outside float64's range"),
        ("1" + "0" * 400, 1, "outside float64's range"),
        (str(2**53 + 1), 1, "would be rounded"),
        (str(10**23), 1, "would be rounded"),
        (market("array integer general", "1 1", str(2**64 - 1)), 3, "would be rounded"),
        (market("array real general", "1 1", "-Inf"), 3, "not a finite number"),
        ("1e", 1, "is not a number"),
        ("2026-001", 1, "is not a number"),
    ]
    assert_faults(reals)


def test_malformed_matrices():
    packed = gzip.compress(market("array real general", "1 1", "1").encode())
    cases = [
        (market("coordinate complex general", "1 1 1", "1 1 2"), 3, "row column real imaginary"),
        (market("coordinate complex hermitian", "1 1 1", "1 1 2 3"), 3, "has no imaginary parts"),
        (market("array complex hermitian", "2 2", "1 0", "2 3", "4 5"), 5, "has no imaginary parts"),
        (market("coordinate pattern general", "1 1 1", "1 1 x"), 3, "is not a number"),
        (market(REAL + " symmetric", "1 1 0"), 1, "two symmetries"),
        (market("array pattern general", "1 1"), 1, "must be coordinate"),
        (market("coordinate\u00a0real general", "1 1 1", "1 1 1"), 1, r"\xC2\xA0"),
        ("% above\n" + market(REAL, "1 1 1", "1 1 1"), 1, "%%MatrixMarket matrix"),
        (market(REAL), 1, "rows columns entries"),
        (market(REAL, "2 -2 0"), 2, "number of columns"),
        (market(REAL, "2 2 2", "1 1 1"), 3, "after 1 of the 2 entries"),
        (market(REAL, "2 2 1", "1 1 1", "2 2 1"), 4, "one entry more"),
        (market(REAL, "2 2 1", "1 1"), 3, "row column value"),
        (market(REAL, "2 2 1", "0 1 1"), 3, 'the row is "0"; it must be an integer from 1 to 2'),
        (market(REAL, "2 2 1", f"1 {2**64 + 1} 1"), 3, "the column is"),
        (market(REAL, "2 2 2", "1 2 1", "", "1 2 1"), 5, "(1, 2) was given on line 3"),
        (market(REAL, "2 2 2", "1 2 5", "1 2 0"), 4, "--sum-duplicates"),
        (market("coordinate real symmetric", "2 3 0"), 2, "must be square"),
        (market("coordinate real symmetric", "2 2 2", "2 1 5", "1 2 5"), 4, "(1, 2) mirrors that of line 3"),
        (market("coordinate real skew-symmetric", "2 2 1", "1 1 5"), 3, "on the diagonal"),
        (market("coordinate integer general", "1 1 1", "1 1 0.5"), 3, "the banner says integer"),
        (market("array real general", "1000000000 1000000000", "1"), 3, "cut short"),
        (market(REAL, f"{2**32} {2**32} 0"), 2, "too large"),
        (market(REAL, "1000000000 1000000000 1", "1 1 1"), None, "stores every zero"),
        (market(REAL, "2 3 0"), None, "square matrix"),
        ("2 2 M\n1 1 1\n", 2, 'without the closing "0 0 0"'),
        ("2 2 M\n0 0 0\n1 1 1\n", 3, "where the file should end"),
        ("2 2 M\n0 0 5\n0 0 0\n", 2, "the row is"),
        ("2 2 M\n0 0 0\n", None, "give --modulus"),
        (packed[:-4], None, "gzip data is cut short"),
        (packed[:20], None, "gzip data is cut short"),
        (packed[:-8] + bytes(4) + packed[-4:], None, "gzip data is damaged"),
        (packed + b"\n2\n", None, "gzip data is followed by 2 bytes"),
        (packed + bytes(9) + packed, None, "gzip data is followed by"),
        (packed + packed[:5], None, "gzip data is cut short"),
        ("1,2\n3,4\n".encode("utf-16"), None, "give --encoding utf-16"),
        ("1;2\n3;4\u00a0000\n".encode("cp1252"), None, "give its --encoding"),
        (b"CDF\x01" + bytes(28), None, "is a NetCDF file"),
        (b"\xd0\xcf\x11\xe0" + bytes(28), None, "is a workbook"),
        (b"PK\x03\x04" + bytes(26) + b"xl/workbook.xml", None, "is a workbook"),
        (b"PK\x03\x04" + bytes(26) + b"a.csv", None, "is a zip archive; unpack it"),
        (bytes(range(256)), None, "is binary"),
        ("", None, "is empty"),
    ]
    assert_faults(cases)


def test_duplicates_are_summed_on_request():
    cases = [
        (market("coordinate integer symmetric", "2 2 3", "2 1 5", "1 1 1", "2 1 -2"), [[1, 3], [3, 0]]),
        ("1 1 M\n1 1 1\n1 1 2\n1 1 4\n0 0 0", [[7]]),
    ]
    assert_inputs(cases, "a", np.int64, "--sum-duplicates", "--modulus", "5")
    faults = [
        (f"1 1 M\n1 1 {2**64 - 1}\n1 1 1\n0 0 0", 3, "does not fit"),
        (f"1 1 M\n1 1 {-(2**63)}\n1 1 -1\n0 0 0", 3, "does not fit"),
        (market("coordinate integer symmetric", "2 2 2", "2 1 5", "1 2 5"), 4, "mirrors"),
    ]
    assert_faults(faults, "--sum-duplicates", "--modulus", "5")
    assert_faults([(market(REAL, "1 1 2", "1 1 1e308", "1 1 1e308"), 4, "does not fit")], "--sum-duplicates")


def test_matrix_market_vectors():
    bodies = ["array real general\n3\n1.5\n0\n4", "array real general\n3 1\n1.5\n0\n4"]
    bodies += ["coordinate real general\n3 2\n3 4\n1 1.5", "coordinate real general\n3 1 2\n3 1 4\n1 1 1.5"]
    cases = [(body, [1.5, 0, 4]) for body in bodies] + [("coordinate pattern general\n2 1\n2", [0, 1])]
    cases = [(f"%%MatrixMarket vector {body}", x) for body, x in cases]
    assert_inputs(cases[:-1], "x", np.float64, "--kind", "scan")
    assert_inputs(cases[-1:], "x", np.int64, "--kind", "scan")
    assert_faults([("%%MatrixMarket vector coordinate real general\n2 1\n3 1", 3, "from 1 to 2")])


def test_a_pattern_ignores_its_values():
    text = market("coordinate pattern symmetric", "2 2 2", "2 1 7.5", "2 2 0")
    assert imported({"p": text})["p"]["a"].tolist() == [[0, 1], [1, 1]]


def test_a_body_without_a_banner():
    cases = [
        ("% note\n2 2 2\n1 1 5\n2 1 7\n", [[5, 0], [7, 0]]),
        ("2 3 2\n1 3\n2 1\n", [[0, 0, 1], [1, 0, 0]]),
        ("2 2\n1\n2\n3\n4\n", [[1, 3], [2, 4]]),
    ]
    part = "lacks its banner; give --format table, or --format mtx"
    assert_faults([(text, 1 + text.startswith("%"), part) for text, _ in cases], "--modulus", "11")
    assert_inputs(cases, "a", np.int64, "--modulus", "11", "--format", "mtx")
    table = [[2, 2, 2], [1, 1, 5], [2, 1, 7]]
    assert_inputs([(cases[0][0], table)], "a", np.float64, "--format", "table")
    assert_inputs([("2 2 2\n1 3 5\n2 1 7\n", [[2, 2, 2], [1, 3, 5], [2, 1, 7]])], "a", np.float64)
    assert_inputs([("2 1\n5\n7\n", [5, 7])], "x", np.int64, "--kind", "scan")
    save({"a": "2 1\n1 3\n", "b": cases[0][0]})
    assert "--b-format mtx" in refusal("a", "--b", "b")[0]
    assert imported({}, "a", "--b", "b", "--b-format", "mtx")["a"]["b"].tolist() == cases[0][1]


def alist(matrix, is_padded):
    sides = [[list(np.flatnonzero(line) + 1) for line in side] for side in (matrix.T, matrix)]
    weights = [[len(ones) for ones in side] for side in sides]
    lines = [matrix.T.shape, map(max, weights), *weights]
    for side, most in zip(sides, map(max, weights), strict=True):
        lines += [ones[::-1] + [0] * (most - len(ones)) * is_padded for ones in side]
    return "".join(" ".join(map(str, line)) + " \n" for line in lines)


def test_alist(rng):
    matrices = [rng.random(shape) < 0.2 for shape in [(30, 70), (9, 4), (2, 3), (1, 5), (3, 3)]]
    matrices[0][4] = matrices[0][:, 0] = matrices[0][-1] = False
    cases = [(alist(matrix, is_padded), matrix) for matrix in matrices for is_padded in (False, True)]
    assert_inputs(cases, "a", np.int64, "--modulus", "2")
    small = imported({"h.alist": alist(np.eye(2), False)}, "--modulus", "2")["h"]
    assert_array(small["a"], np.eye(2), np.int64)
    top = "3 2\n2 2\n1 2 1\n2 2\n"
    faults = [
        (top + "1\n1 2\n2\n1 2\n1 3\n", 9, "entry (2, 1) is in the list of its row alone"),
        (top + "1\n1 2\n2\n1 3\n2 3\n", 6, "entry (1, 2) is in the list of its column alone"),
        (top + "1\n1 1\n2\n1 2\n2 3\n", 6, "twice"),
        (top + "1\n1 0\n2\n1 2\n2 3\n", 6, "column 2 lists 1 one, but its weight is 2"),
        (top + "3\n", 5, "from 0 to 2"),
        (top + "1\n1 2\n2\n1 2\n", 8, "before the list of row 2"),
        (top + "1\n1 2\n2\n1 2\n2 3\n1\n", 10, "where the file should end"),
    ]
    assert_faults(faults, "--modulus", "2")


def test_rows_of_bits(rng):
    wide = rng.integers(0, 2, (5, 1500))
    cases = [
        ("1101\n0110\n", [[1, 1, 0, 1], [0, 1, 1, 0]]),
        ("# H\n2 3\n 110\n\n 101\n", [[1, 1, 0], [1, 0, 1]]),
        ("10", [[1, 0]]),
        ("1\n0\n", [[1], [0]]),
        ("\n".join("".join(map(str, row)) for row in wide), wide),
    ]
    assert_inputs(cases, "a", np.int64, "--modulus", "2")
    assert_inputs([("H\n011\n", [[0, 1, 1]])], "a", np.int64, "--modulus", "2", "--skip-lines", "1")
    assert_inputs([("01 10\n", [[0, 1, 1, 0]])], "a", np.int64, "--modulus", "3", "--format", "bits")
    assert_inputs([("011\n101\n", [[11], [101]])], "a", np.int64, "--modulus", "2,3", "--format", "table")
    save({"b": "11\n01\n"})
    assert imported({"a": "10\n11\n"}, "--modulus", "2", "--b", "b")["a"]["b"].tolist() == [[1, 1], [0, 1]]


def test_bits_are_not_mistaken_for_numbers():
    both = "could be bits or a decimal number; give --format bits or --format table"
    faults = [
        ("1101\n110\n1011\n", 2, "has 3 bits, but the first row has 4"),
        ("1101\n0120\n1011\n", 2, "is not a row of bits"),
        ("H\n1101\n1011\n", 1, "--skip-lines"),
        ("1101 0011\n1011 1000\n", None, both),
        (",word\n0,1101\n1,1011\n", None, both),
    ]
    assert_faults(faults, "--modulus", "2")
    assert_faults([("110\n101\n", 1, both)], "--modulus", "2,3")
    assert_faults([("110\n011\n", 1, both), ("110\n101\n", None, both)], "--modulus", "3")
    assert_inputs([("10\n11\n", [10, 11])], "x", np.int64, "--kind", "scan")
    save({"a": "10\n11\n", "b": "10\n11\n"})
    assert "--b-format bits" in refusal("a", "--b", "b", "--modulus", "2")[0]
