"""How a result file is laid out. It uses h5py's low level, since a file may have very many jobs."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._files import need
from ._result import Status, lacks_answer

FORMAT_VERSION = 1
OWN_ATTRIBUTES = [
    "format_version",
    "quintet_version",
    "command_line",
    "ranks",
    "devices",
    "quintet_input_digest",
    "quintet_outline_digest",
    "quintet_causes",
]
SHARD_ATTRIBUTES = ["quintet_shard", "quintet_shard_problems"]
LONGEST_LIST = 64
FREE_RETURNS, RETURNS_PER_GROUP = 32768, 16
CACHE_BYTES = 2**18
KNOWN_CODES = np.full(256, Status.pending, np.uint8)
KNOWN_CODES[list(Status)] = list(Status)
Shape = tuple[int, ...]


class Job(NamedTuple):
    path: str
    stored_path: bytes
    kind: str
    status: NDArray[np.uint8]  # read before any output, so that whatever it calls an answer is whole
    shapes: dict[str, Shape]  # of the modulus or capacity, and of the outputs
    labels: list[bytes]  # links that may be such
    held: range  # the problems that the file has room for


def as_text(value: Any) -> str:
    stored = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
    return stored.decode(errors="backslashreplace")


def _shown(value: Any) -> Any:
    if isinstance(value, (str, bytes)):
        return as_text(value)
    if isinstance(value, (np.float16, np.float32)):
        return float(str(np.float32(value)))
    return value.item()


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Layout:
    """A result file's jobs. It is open only while it is read, and so holds no lock and caches nothing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name, self.path = os.fsdecode(path), os.path.realpath(path)
        self.identity: object = None
        with self.opened() as file:
            self._check_header(file.attrs)
            self.device = as_text(file.attrs.get("devices", "unknown devices"))
            self.is_shard = SHARD_ATTRIBUTES[0] in file.attrs
            self.jobs = list(self._find_jobs(file.id))
            held = np.ravel(file.attrs.get(SHARD_ATTRIBUTES[1], [])).tolist()
        if not self.jobs or (self.is_shard and len(held) != 2 * len(self.jobs)):
            raise ValueError(f"{self.name}: no longer has the jobs that quintet laid out")
        for i, job in enumerate(self.jobs if self.is_shard else []):
            first, count = held[2 * i : 2 * i + 2]
            if not 0 <= first <= first + count <= job.status.size:
                raise self._changed(job.path, "status")
            self.jobs[i] = job._replace(held=range(first, first + count))

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        os.stat(self.path)  # for Python's own words about a missing file
        try:
            file = need("h5py").File(self.path, "r")
        except OSError as error:
            raise type(error)(f"{self.name}: cannot be opened as an HDF5 file: {error}") from None
        with file:
            found = os.stat(self.path)
            # An inode's number is soon used again, and copying over a file keeps it.
            marks = [str(file.attrs.get(name)) for name in OWN_ATTRIBUTES]
            if self.identity not in (None, identity := (found.st_ino, marks)):
                raise self._replaced()
            self.identity = identity
            # Each header is read once, and HDF5 would take the misses as a reason to keep more of them.
            cache = file.id.get_mdc_config()
            cache.initial_size = cache.min_size = cache.max_size = CACHE_BYTES
            file.id.set_mdc_config(cache)
            yield file

    def _replaced(self) -> OSError:
        return OSError(f"{self.name}: has been replaced since quintet.read opened it; read it again")

    def _changed(self, path: str, name: str) -> ValueError:
        return ValueError(f"{self.name}:{path}: {name} is no longer as quintet laid it out")

    def _check_header(self, attributes: Any) -> None:
        if "format_version" not in attributes or "quintet_version" not in attributes:
            raise ValueError(f"{self.name}: is no result file; quintet run makes one from a problem file")
        version = attributes["format_version"]
        if np.ravel(version).tolist() != [FORMAT_VERSION]:
            raise ValueError(
                f"{self.name}: has format version {version}, and this quintet knows only {FORMAT_VERSION}"
            )

    def _find_jobs(self, file: Any) -> Iterator[Job]:
        """Depth first, by name."""
        h5py = need("h5py")
        waiting: list[tuple[bytes, tuple[int, ...]]] = [(b"/", ())]
        seen, visits = set(), 0
        while waiting:
            path, around = waiting.pop()
            try:
                group = h5py.h5o.open(file, path)
            except KeyError as error:
                if file.links.get_info(path).type == h5py.h5l.TYPE_HARD:
                    raise OSError(f"{self.name}:{as_text(path)}: cannot be read: {error}") from None
                continue
            if not isinstance(group, h5py.h5g.GroupID) or (key := hash(group)) in around:
                continue
            seen.add(key)
            if (visits := visits + 1) > FREE_RETURNS + (1 + RETURNS_PER_GROUP) * len(seen):
                raise ValueError(f"{self.name}:{as_text(path)}: links lead back to the same groups too often")
            names: list[bytes] = []
            group.links.iterate(names.append)
            others = set(names)
            if h5py.h5a.exists(group, b"kind"):
                yield self._describe(group, path, others)
            waiting += [(path.rstrip(b"/") + b"/" + name, (*around, key)) for name in sorted(others)[::-1]]

    def _describe(self, group: Any, stored_path: bytes, names: set[bytes]) -> Job:
        """Takes the job's datasets out of `names`."""
        path, kind = as_text(stored_path), str(self._attribute(group, b"kind")).lower()
        outputs = _native.output_names(kind)
        if not outputs:
            raise ValueError(f'{self.name}:{path}: has the kind "{kind}", which this quintet does not know')
        status = self._statuses(group, path)
        if self._dataset(group, path, "seconds") is None:
            raise self._changed(path, "seconds")
        names -= {b"status", b"seconds"}
        labels = sorted(name for name in names if name.startswith(b"user_"))
        shapes = {}
        for name in _native.input_names(kind) + outputs:
            dataset = self._dataset(group, path, name) if name.encode() in names else None
            if dataset is None:
                continue
            names.remove(name.encode())
            shape = dataset.shape
            if name in outputs and (shape is None or shape[: status.ndim] != status.shape):
                raise self._changed(path, name)
            if name in outputs or shape in ((), status.shape):
                shapes[name] = shape
        return Job(path, stored_path, kind, status, shapes, labels, range(status.size))

    def _dataset(self, group: Any, path: str, name: str, may_be_view: bool = True) -> Any:
        """Or None. Its data must lie in this file, or it could be that of any local one."""
        h5py = need("h5py")
        try:
            dataset = h5py.h5d.open(group, name.encode(errors="surrogateescape"))
        except KeyError:
            return None
        creation = dataset.get_create_plist()
        if creation.get_external_count():
            raise ValueError(f"{self.name}:{path}: {name} has external raw storage, which is refused")
        for i in range(creation.get_virtual_count() if creation.get_layout() == h5py.h5d.VIRTUAL else 0):
            source = creation.get_virtual_dsetname(i)  # where % starts a pattern
            is_plain = creation.get_virtual_filename(i) == "." and "%" not in source.replace("%%", "")
            if not (
                may_be_view and is_plain and self._dataset(dataset, path, source.replace("%%", "%"), False)
            ):
                raise self._changed(path, name)
        return dataset

    def _statuses(self, group: Any, path: str) -> NDArray[np.uint8]:
        dataset = self._dataset(group, path, "status")
        shape = dataset and dataset.shape
        if shape is None or (stored := dataset.get_type()).get_size() != 1:
            raise self._changed(path, "status")
        codes, everything = np.empty(shape, np.uint8), need("h5py").h5s.ALL
        dataset.read(everything, everything, codes, stored)
        return np.asarray(KNOWN_CODES[codes])

    def group_of(self, file: Any, job: Job) -> Any:
        """Resuming only adds answers, so one that has gone shows another run."""
        try:
            group = need("h5py").h5g.open(file.id, job.stored_path)
        except (KeyError, ValueError):
            raise self._replaced() from None
        now = self._statuses(group, job.path)
        if now.shape != job.status.shape or ((now != job.status) & ~lacks_answer(job.status)).any():
            raise self._replaced()
        return group

    def values(self, group: Any, job: Job, name: str, part: Any = None) -> NDArray[Any]:
        """As they are stored, whatever the statuses."""
        h5py = need("h5py")
        dataset = self._dataset(group, job.path, name)
        if dataset is None or dataset.shape != job.shapes[name] or dataset.dtype.kind not in "iufcS":
            raise self._changed(job.path, name)
        if part is not None:
            return np.array(h5py.Dataset(dataset)[part])
        array = np.empty(job.shapes[name], dataset.dtype.newbyteorder("="))
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
        return array

    def causes(self, group: Any, job: Job) -> NDArray[Any]:
        """One for each problem, in order: a text, or None."""
        causes = np.full(job.status.size, None, object)
        has_failed = (lacks_answer(job.status) & (job.status != Status.pending)).ravel()
        dataset = self._dataset(group, job.path, "cause") if has_failed.any() else None
        if dataset is None:
            return causes
        if dataset.shape != job.status.shape or not need("h5py").check_string_dtype(dataset.dtype):
            raise self._changed(job.path, "cause")
        texts = np.ravel(need("h5py").Dataset(dataset)[...])
        causes[has_failed] = [as_text(text) or None for text in texts[has_failed]]
        return causes

    def labels(self, group: Any, job: Job) -> Iterator[tuple[str, NDArray[Any]]]:
        """Those that are datasets, each in a shape that broadcasts to the batch's."""
        h5py = need("h5py")
        for name in job.labels:
            dataset = self._dataset(group, job.path, name.decode(errors="surrogateescape"))
            if dataset is None or dataset.shape is None or len(dataset.shape) > job.status.ndim:
                continue
            is_text = h5py.check_string_dtype(dataset.dtype)
            lengths = zip(dataset.shape[::-1], job.status.shape[::-1])
            if any(own not in (1, all_) for own, all_ in lengths) or not (
                is_text or dataset.dtype.kind in "biufc"
            ):
                continue
            values = h5py.Dataset(dataset)[...]
            if is_text:
                values = np.array([*map(as_text, values.flat)], object).reshape(values.shape)
            elif dataset.get_type().get_class() == h5py.h5t.BITFIELD and values.itemsize == 1:
                values = values != 0
            elif values.dtype.kind == "f" and values.itemsize < 8:  # as `_shown` does
                values = values.astype(np.float32).astype(str).astype(np.float64)
            yield as_text(name), values

    def attributes(self, group: Any, job: Job) -> dict[str, Any]:
        """The options and labels, in the order of their names."""
        own = ["kind"]
        if job.path == "/":
            own += OWN_ATTRIBUTES + SHARD_ATTRIBUTES * self.is_shard
        names: list[bytes] = []
        need("h5py").h5a.iterate(group, names.append)
        return {
            text: self._attribute(group, name) for name in sorted(names) if (text := as_text(name)) not in own
        }

    @staticmethod
    def _attribute(group: Any, name: bytes) -> Any:
        """As a table's cell: a number, a boolean or a text, with a short list as a text; or else None."""
        h5py = need("h5py")
        attribute, h5t = h5py.h5a.open(group, name), h5py.h5t
        stored, shape = attribute.get_type(), attribute.shape
        sort, size = stored.get_class(), stored.get_size()
        is_number = sort in (h5t.INTEGER, h5t.FLOAT, h5t.ENUM, h5t.BITFIELD) and size <= 8
        if shape is None or not (is_number or sort == h5t.STRING):
            return None
        count = math.prod(shape)
        if count > LONGEST_LIST or count not in (1, *shape):
            return None
        array = np.zeros(count, stored.dtype)
        if count:
            attribute.read(array)
        values = [*map(_shown, array != 0 if (sort, size) == (h5t.BITFIELD, 1) else array)]
        return values[0] if count == 1 else f"[{', '.join(map(_word, values))}]"
