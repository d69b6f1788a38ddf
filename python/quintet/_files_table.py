"""The table of `quintet show --csv`, as a DataFrame."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._files import need
from ._host import EXACT_UP_TO
from ._result import Status, lacks_answer

NAMES = np.full(256, None, object)
NAMES[list(Status)] = [status.name for status in Status]
Piece = tuple[slice, NDArray[Any], Any]  # some rows, their values, and which of them are blank


class Group(enum.IntEnum):
    """Of columns, in their order."""

    fixed, option, label, parameter, size, output = range(6)


def _common_type(pieces: list[Piece]) -> Any:
    """One that changes no value; blanks have been zeroed."""
    sorts = {values.dtype.kind for _, values, _ in pieces}
    if sorts == {"b"}:
        return np.bool_
    if not sorts <= set("iuf"):
        return object
    integers = [values.ravel() for _, values, _ in pieces if values.dtype.kind != "f"]
    joined = [[values for values in integers if values.dtype.kind == sort] for sort in "iu"]
    ends = [int(end(np.concatenate(some), initial=0)) for some in joined if some for end in (np.min, np.max)]
    low, high = min(ends, default=0), max(ends, default=0)
    if sorts and "f" not in sorts:
        return np.int64 if high < 2**63 else np.uint64 if low == 0 else object
    return np.float64 if max(-low, high) <= EXACT_UP_TO else object


def _column(pieces: list[Piece], length: int) -> Any:
    arrays = need("pandas").arrays
    cells, missing = np.zeros(length, _common_type(pieces)), np.ones(length, bool)
    for rows, values, blank in pieces:
        cells[rows], missing[rows] = values, blank
    if cells.dtype.kind in "biu":
        return (arrays.BooleanArray if cells.dtype == bool else arrays.IntegerArray)(cells, missing)
    cells[missing] = None
    return cells


class Table:
    """It is filled a job at a time, and has the columns of all of them."""

    def __init__(self) -> None:
        need("pandas")
        self.columns: dict[tuple[str, bool], tuple[Group, list[Piece]]] = {}  # labels' names are apart
        self.rows = slice(0, 0)
        self.status: NDArray[np.uint8] = np.zeros(0, np.uint8)

    def _add(self, group: Group, name: str, values: Any, blank: Any = False) -> None:
        _, pieces = self.columns.setdefault((name, group is Group.label), (group, []))
        if values is not None:
            cells = np.asarray(values, object if isinstance(values, str) else None)
            pieces.append((self.rows, cells.ravel(), np.ravel(blank)))

    def add_job(self, path: str | None, kind: str, status: NDArray[np.uint8], causes: NDArray[Any]) -> None:
        self.rows, self.status = slice(self.rows.stop, self.rows.stop + status.size), status
        if path:
            self._add(Group.fixed, "job", path)
        self._add(Group.fixed, "kind", kind)
        self._add(Group.fixed, "index", np.arange(status.size))
        self._add(Group.fixed, "status", NAMES[status])
        self._add(Group.fixed, "cause", causes)

    def add_attribute(self, name: str, value: object, is_option: bool) -> None:
        self._add(Group.option if is_option else Group.label, name, value)

    def add_label(self, name: str, values: NDArray[Any]) -> None:
        if values.dtype.kind == "c":
            self.add_label(f"{name}_real", values.real)
            self.add_label(f"{name}_imag", values.imag)
        else:
            self._add(Group.label, name, np.broadcast_to(values, self.status.shape))

    def add_parameter(self, name: str, values: NDArray[Any], held: range) -> None:
        blank = np.full(self.status.size, values.shape == self.status.shape)
        blank[held.start : held.stop] = False
        values = np.where(blank, values.dtype.type(0), values.ravel())
        # MATLAB gives its integers as floats.
        if values.dtype.kind == "f" and ((abs(values) <= EXACT_UP_TO) & (values == values.round())).all():
            values = values.astype(np.int64)
        self._add(Group.parameter, name, values, blank)

    def add_output(self, name: str, values: NDArray[Any]) -> None:
        if values.dtype.kind == "c":
            self.add_output(f"{name}_real", values.real)
            self.add_output(f"{name}_imag", values.imag)
            return
        blank = lacks_answer(self.status)
        if values.dtype.kind == "O":  # exact integers
            self._add(Group.output, name, values, blank)
            return
        if values.dtype.kind == "u":  # under `ok`, all bits set is a value like any other
            blank |= (self.status != Status.ok) & (~values == 0)
        self._add(Group.output, name, np.where(blank, values.dtype.type(0), values), blank)

    def add_sizes(self, name: str, shape: tuple[int, ...]) -> None:
        if len(shape) > 2:
            self._add(Group.size, f"{name}_shape", str(shape))
            return
        for measure, size in zip(["rows", "cols"] if len(shape) == 2 else ["length"], shape):
            self._add(Group.size, f"{name}_{measure}", size)

    def _heading(self, name: str, is_label: bool) -> str:
        clashes = is_label and (name, False) in self.columns
        while clashes:
            name = f"user_{name}"
            clashes = (name, True) in self.columns
        return name

    def to_pandas(self) -> Any:
        in_order = sorted(self.columns.items(), key=lambda item: item[1][0])
        return need("pandas").DataFrame(
            {self._heading(*key): _column(pieces, self.rows.stop) for key, (_, pieces) in in_order}
        )
