"""What a call, or a job of a result file, gives."""

from __future__ import annotations

import enum
import functools
import textwrap
from collections.abc import KeysView, Mapping
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

from ._homes import NUMPY, Home

MOST_CAUSES = 32
MOST_PRINTED_BITS = 256
MOST_PRINTED = 36  # of an output's values


class Status(enum.IntEnum):
    """Under `invalid`, `too_large`, `failed` and `pending` every output is blank. The rest are answers."""

    ok = 0
    singular = 1
    ill_conditioned = 2
    inconsistent = 3
    invalid = 4
    too_large = 5
    failed = 6
    feasible = 7
    pending = 255

    def __str__(self) -> str:
        return self.name


MEANINGS = {
    Status.singular: "the matrix has no inverse",
    Status.ill_conditioned: "the answer may have no correct digit",
    Status.inconsistent: "a right-hand side has no solution",
    Status.feasible: "the best set found is not proved optimal; see upper_bound",
}


def lacks_answer(codes: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((codes >= Status.invalid) & (codes != Status.feasible))


class StatusWarning(RuntimeWarning):
    """Some problem of a call or a result file is not `ok`."""


def _brief(number: Any) -> str:
    """Python refuses to print a very long integer."""
    return (
        f"<{number.bit_length()} bits>" if number and number.bit_length() > MOST_PRINTED_BITS else str(number)
    )


def tally(status: NDArray[np.uint8]) -> str:
    if not status.ndim:
        return Status(status.item()).name
    words = [f"{count} {code.name}" for code in Status if (count := np.count_nonzero(status == code.value))]
    return ", ".join(words) or "no problems"


class Result:
    """A job's outputs, as attributes or items, by a result file's names.

    status: each problem's `Status`; for a batch, an array of their numbers.
    ok: whether every problem is `ok`.
    causes: why problems have no answer, by their numbers, for the first 32.
    device: where it was solved, such as "cpu" or "cuda:0".
    """

    def __init__(
        self,
        kind: str,
        outputs: Mapping[str, Any],
        status: NDArray[np.uint8],
        device: str,
        home: Home = NUMPY,
    ) -> None:
        self.kind, self.device = kind, device
        self._outputs, self._status, self._home = outputs, status, home

    @functools.cached_property
    def causes(self) -> dict[int, str]:
        return {}

    @functools.cached_property
    def status(self) -> Any:
        return self._home.from_host(self._status.copy()) if self._status.ndim else Status(self._status.item())

    @property
    def ok(self) -> bool:
        return not self._status.any()

    def keys(self) -> KeysView[str]:
        return dict.fromkeys([*self._outputs, "status"]).keys()

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"a result's outputs go by name, and this one has {', '.join(self.keys())}")
        return self.status if name == "status" else self._outputs[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self._outputs[name]
        except KeyError:
            raise AttributeError(
                f"this result has no {name}, only {', '.join(self.keys())}; the option outputs chooses them"
            ) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._outputs]

    def to_pandas(self) -> Any:
        """A row for each problem, with its status, cause, scalars and arrays' sizes. A blank is missing."""
        from ._files_table import Table  # which needs Status

        table = Table()
        causes = np.full(self._status.size, None, object)
        causes[list(self.causes)] = list(self.causes.values())
        table.add_job(None, self.kind, self._status, causes)
        for name, value in self._outputs.items():
            if getattr(value, "ndim", 0) == self._status.ndim:
                table.add_output(name, self._on_host(name))
            else:
                table.add_sizes(name, tuple(value.shape[self._status.ndim :]))
        return table.to_pandas()

    def _on_host(self, name: str) -> NDArray[Any]:
        value = self._outputs[name]
        is_exact = value is None or isinstance(value, int) or value.dtype == object
        return np.array(value, object) if is_exact else self._home.to_host(name, value)

    def _explain(self, cause_of: Callable[[int], str]) -> str:
        """Notes the causes, and returns the words for the first problem that is not `ok`."""
        codes = self._status.ravel()
        unanswered = np.flatnonzero(lacks_answer(codes))[:MOST_CAUSES].tolist()
        self.causes = {problem: cause for problem in unanswered if (cause := cause_of(problem))}
        first = int((codes != Status.ok).argmax())
        status = Status(codes[first])
        cause = MEANINGS.get(status) or cause_of(first)
        words = f"is {status.name}{': ' if cause else ''}{cause}"
        if not self._status.ndim:
            return f"{self.kind}: the problem {words}"
        return f"{self.kind}: problem {first} {words} (in all, {tally(self._status)})"

    def _text_of(self, name: str) -> str:
        value = self._outputs[name]
        shape = tuple(getattr(value, "shape", ()))
        if np.prod(shape) > MOST_PRINTED and (len(shape) > 1 or not isinstance(value, np.ndarray)):
            return f"{str(value.dtype).removeprefix('torch.')} of shape {shape}"
        return np.array2string(self._on_host(name), formatter={"object": _brief})

    def __repr__(self) -> str:
        lines = [f"{self.kind} on {self.device}: {tally(self._status)}"]
        width = max(map(len, self._outputs), default=0) + 4
        with np.printoptions(threshold=MOST_PRINTED, edgeitems=2, precision=6):
            for name in self._outputs:
                text = textwrap.indent(self._text_of(name), " " * width).lstrip()
                lines.append(f"  {name}".ljust(width) + text)
        return "\n".join(lines)
