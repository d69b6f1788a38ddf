"""Reading a result file."""

from __future__ import annotations

import functools
import itertools
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _native
from ._files_layout import Job, Layout
from ._files_table import Table
from ._host import from_text
from ._result import MOST_PRINTED, Result, Status, StatusWarning, lacks_answer, tally

MOST_LISTED = 20  # jobs


def _table_of(layout: Layout, jobs: list[Job]) -> Any:
    table = Table()
    with layout.opened() as file:
        for job in jobs:
            group = layout.group_of(file, job)
            attributes = layout.attributes(group, job)
            options = ["order", "outputs", *_native.option_names(job.kind)]
            options = [name for name in options if name != "cols"]  # an option only beside a problem's a_bits
            table.add_job(job.path, job.kind, job.status, layout.causes(group, job))
            for name, value in attributes.items():
                table.add_attribute(name, value, name in options)
            for name, values in layout.labels(group, job):
                table.add_label(name, values)
            for name, shape in job.shapes.items():
                if name not in _native.output_names(job.kind):
                    table.add_parameter(name, layout.values(group, job, name), job.held)
                elif shape == job.status.shape:
                    table.add_output(name, from_text(layout.values(group, job, name)))
                else:
                    own = shape[job.status.ndim :]
                    table.add_sizes(name, own[::-1] if attributes.get("order") == "F" else own)
    return table.to_pandas()


class _Datasets(Mapping[str, Any]):
    """Each is read when it is first asked for."""

    def __init__(self, layout: Layout, job: Job) -> None:
        self.layout, self.job = layout, job
        self.kept: dict[str, Any] = {}

    def read(self, name: str, part: Any) -> Any:
        shape, status = self.job.shapes[name], self.job.status
        with self.layout.opened() as file:
            array = self.layout.values(self.layout.group_of(file, self.job), self.job, name, part)
        unanswered = lacks_answer(status)
        if unanswered.any() and name in _native.output_names(self.job.kind):
            where = np.broadcast_to(
                unanswered.reshape(status.shape + (1,) * (len(shape) - status.ndim)), shape
            )
            blank = (
                b"" if array.dtype.kind == "S" else np.frombuffer(b"\xff" * array.itemsize, array.dtype)[0]
            )
            np.copyto(array, blank, where=where if part is None else where[part])
        array = from_text(array)
        return array if array.ndim else array[()]

    def __getitem__(self, name: str) -> Any:
        if name not in self.kept:
            self.kept[name] = self.read(name, None)
        return self.kept[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.job.shapes)

    def __len__(self) -> int:
        return len(self.job.shapes)


class StoredResult(Result):
    """A job of a result file, with its modulus or capacity. An output is read when it is first asked for.

    The statuses are those that `quintet.read` found, and a problem without an answer has blank outputs.
    `causes` has them all, and `labels` those that are datasets.
    """

    def __init__(self, layout: Layout, job: Job) -> None:
        self._datasets = _Datasets(layout, job)
        super().__init__(job.kind, self._datasets, job.status, layout.device)

    @functools.cached_property
    def causes(self) -> dict[int, str]:
        layout, job = self._datasets.layout, self._datasets.job
        with layout.opened() as file:
            causes = layout.causes(layout.group_of(file, job), job)
        return {problem: causes[problem] for problem in np.flatnonzero(causes).tolist()}

    @functools.cached_property
    def labels(self) -> dict[str, Any]:
        layout, job = self._datasets.layout, self._datasets.job
        with layout.opened() as file:
            return dict(layout.labels(layout.group_of(file, job), job))

    def part(self, name: str, *index: int | slice) -> Any:
        """Reads only result[name][index], as in part("x", 7) or part("y", slice(-10, None))."""
        if not all(isinstance(item, (int, np.integer, slice)) for item in index):
            raise TypeError("a part's indices must be integers or slices")
        return self._datasets.read(name, index)

    def to_pandas(self) -> Any:
        """The job's rows of `ResultFile.to_pandas`."""
        return _table_of(self._datasets.layout, [self._datasets.job])

    def _text_of(self, name: str) -> str:
        shape = self._datasets.job.shapes[name]
        return f"shape {shape}" if math.prod(shape) > MOST_PRINTED else super()._text_of(name)


class ResultFile(Mapping[str, StoredResult]):
    """A result file's jobs by their paths, with or without the first slash.

    ok: whether every problem is `ok`.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._jobs = {job.path: job for job in layout.jobs}
        self.ok = not any(job.status.any() for job in layout.jobs)

    @staticmethod
    def _key(path: object) -> str:
        return "/" + path.strip("/") if isinstance(path, str) else ""

    def __getitem__(self, path: str) -> StoredResult:
        if path not in self:
            some = ", ".join(itertools.islice(self, 5)) + ", ..." * (len(self) > 5)
            raise KeyError(f"{self._layout.name} has no job {path}, only {some}")
        return StoredResult(self._layout, self._jobs[self._key(path)])

    def __contains__(self, path: object) -> bool:
        return self._key(path) in self._jobs

    def __iter__(self) -> Iterator[str]:
        return iter(self._jobs)

    def __len__(self) -> int:
        return len(self._jobs)

    def to_pandas(self) -> Any:
        """The table of `quintet show --csv`: a row for each problem.

        Integers are exact, as Int64 or UInt64, and a blank is a missing value.
        """
        return _table_of(self._layout, self._layout.jobs)

    def _tally(self) -> str:
        return tally(np.concatenate([job.status.ravel() for job in self._layout.jobs]))

    def __repr__(self) -> str:
        listed = self._layout.jobs[:MOST_LISTED]
        width = max(len(job.path) for job in listed)
        lines = [f"{self._layout.name}: {self._tally()}"]
        lines += [f"  {job.path:{width}}  {job.kind:8}  {tally(job.status)}" for job in listed]
        if len(self) > MOST_LISTED:
            lines.append(f"  and {len(self) - MOST_LISTED} more")
        return "\n".join(lines)


def read(path: str | os.PathLike[str]) -> ResultFile:
    """Opens a result file, which may be a shard, unfinished or still being written.

    >>> quintet.read("out.h5")["ranks"].rank
    >>> quintet.read("out.h5").to_pandas()

    It reads the statuses now, and any but `ok` gives one `StatusWarning`. An output is read when it is asked
    for, which raises OSError if the file has been replaced by then.
    """
    layout = Layout(path)
    results = ResultFile(layout)
    if not results.ok:
        job = next(job for job in layout.jobs if job.status.any())
        problem = int((job.status.ravel() != Status.ok).argmax())
        which = f"problem {problem}" if job.status.ndim else "the problem"
        warnings.warn(
            f"{layout.name}:{job.path}: {which} is {Status(job.status.item(problem)).name} "
            f"(in all, {results._tally()}); quintet show says more",
            StatusWarning,
            stacklevel=2,
        )
    return results
