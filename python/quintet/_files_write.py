"""Writing a problem file."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import filecmp
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _contexts, _native
from ._call import split_fields
from ._files import need
from ._homes import HOST, OWN_STREAM, Home, home_of

Fields = Mapping[str, Any]
LABEL = "user_"
DEEPEST = 256


def _path_of(name: object) -> tuple[str, ...]:
    if not isinstance(name, str):
        raise TypeError(f"a job's name must be a string, not {name!r:.40}")
    parts = tuple(filter(None, name.split("/")))
    if "." in parts or len(parts) > DEEPEST or re.search("[\0\ud800-\udfff]", name):
        raise ValueError(
            f'{name!r:.80}: a job\'s path must be text without nulls, in at most {DEEPEST} parts, none "."'
        )
    return parts


def _by_path(named: list[tuple[str, Fields]]) -> dict[str, Fields]:
    """A job inside another could clash with that one's fields, and would inherit its order."""
    jobs = {}
    previous = None
    for parts, fields in sorted(((_path_of(name), job) for name, job in named), key=lambda pair: pair[0]):
        path = "/" + "/".join(parts)
        if parts == previous:
            raise ValueError(f"{path}: is the name of two jobs")
        if previous is not None and parts[: len(previous)] == previous:
            raise ValueError(f"{path}: lies inside the job /{'/'.join(previous)}; put it beside that")
        jobs[path], previous = fields, parts
    return jobs


@contextlib.contextmanager
def _about(place: str) -> Iterator[None]:
    """Starts the message of a wrong call with the place, if it does not start so already."""
    try:
        yield
    except (TypeError, ValueError) as error:
        sort = TypeError if isinstance(error, TypeError) else ValueError
        raise sort(f"{place}: {str(error).removeprefix(f'{place}: ')}") from None


def _on_host(name: str, value: Any) -> NDArray[Any]:
    with _about(name):
        return home_of(name, value).to_host(name, value)


def _check(kind: str, fields: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The inputs on the host and the options as text, once the library has accepted them."""
    context = _contexts.take((HOST, 0, 0))
    try:
        inputs, options = split_fields(kind, fields)
        inputs = {name: _on_host(name, value) for name, value in inputs.items()}
        _native.prepare(context.handle, kind, inputs, options, OWN_STREAM)
    except (TypeError, ValueError) as error:
        name, _, cause = str(error).partition(": ")
        if not cause.startswith(("is not an option", "is no input")):
            raise
        raise type(error)(f"{error}. If it is only a label, name it {LABEL}{name}") from None
    finally:
        _contexts.give_back(context)
    return inputs, options


def _label_array(name: str, value: Any) -> NDArray[Any]:
    if type(home_of(name, value)) is Home and np.asarray(value).dtype.kind not in "biuf":
        texts = np.array(value, object)
        if all(isinstance(text, str) for text in texts.flat):
            return np.array([*map(str, texts.flat)], need("h5py").string_dtype()).reshape(texts.shape)
    return _on_host(name, value)


def _write_label(group: Any, name: str, value: Any) -> None:
    with _about(name):
        if not name.isprintable() or "/" in name:
            raise ValueError("a label's name must be printable, and have no slash")
        array = _label_array(name, value)
        if array.dtype.kind == "c" and not array.ndim:
            raise TypeError("is complex, which a table cannot show; give each part as a label")
        (group if array.ndim else group.attrs)[name] = array


def _as_attribute(text: str) -> int | float | str:
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return str(text)


def _write_job(file: Any, path: str, job: Fields) -> None:
    if not isinstance(job, Mapping) or not all(isinstance(name, str) for name in job):
        raise TypeError('a job must be a mapping by names, such as dict(kind="solve", a=a, b=b)')
    fields = {name: value for name, value in job.items() if value is not None}
    kind = fields.pop("kind", None)
    if not isinstance(kind, str):
        raise TypeError('kind: must be given as a string, such as "solve"')
    labels = {name: fields.pop(name) for name in list(fields) if name.startswith(LABEL)}
    inputs, options = _check(kind, fields)
    group = file.require_group(path)
    group.attrs["kind"] = str(kind)
    for name, text in options.items():
        group.attrs[name] = _as_attribute(text)
    group.update(inputs)
    for name, value in labels.items():
        _write_label(group, name, value)


def _takes_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # some clusters' file systems have no locks
        return not isinstance(error, BlockingIOError)
    return os.fstat(descriptor).st_nlink > 0  # or its last holder has removed it meanwhile


@contextlib.contextmanager
def _draft_of(target: str) -> Iterator[str]:
    """An empty file beside the target. Its name and its lock are the program's, so the two keep apart."""
    draft, lock = f"{target}.quintet.tmp", f"{target}.quintet.lock"
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            raise OSError(error.errno, error.strerror, target) from None
        stack.callback(os.close, descriptor)
        if not _takes_lock(descriptor):
            raise OSError(errno.EBUSY, "another program is writing it", target)
        stack.callback(_remove, lock)
        stack.callback(_remove, draft)
        _remove(draft)
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o600 if os.path.exists(target) else 0o666))
        yield draft


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def _publish(draft: str, target: str, force: bool) -> None:
    if os.path.exists(target):
        filecmp.clear_cache()
        if filecmp.cmp(draft, target, shallow=False):
            return
        if not force:
            raise FileExistsError(errno.EEXIST, "it holds something else; force=True replaces it", target)
        with contextlib.suppress(PermissionError):  # under another group it stays private
            os.chown(draft, -1, os.stat(target).st_gid)
            shutil.copystat(target, draft)
            os.utime(draft)
    with open(draft, "rb") as new:
        os.fsync(new.fileno())
    os.replace(draft, target)


def write(
    path: str | os.PathLike[str],
    jobs: Mapping[str, Fields] | None = None,
    /,
    *,
    force: bool = False,
    **named: Fields,
) -> None:
    """Writes a problem file for `quintet run`, and checks each job as a call would.

    >>> quintet.write("in.h5", ranks=dict(kind="rref", a=a, modulus=[2, 3], user_seed=1))

    jobs: by their paths, such as "n8/seed1"; or as keywords. Each has a kind, and the inputs and options
        that `quintet.call` takes. A number or a string called user_NAME is a label, which the results and
        their table repeat. So is an array whose shape broadcasts to the batch's; another is only stored.
    force: whether to replace a file that holds something else. A run that is reading it keeps the old one.

    The file appears whole or not at all.
    """
    h5py = need("h5py")
    if not isinstance(force, (bool, np.bool_)):
        raise TypeError('force: must be True or False; a job of that name goes in a mapping, {"force": job}')
    if jobs is not None and not isinstance(jobs, Mapping):
        raise TypeError("the jobs must be keywords, or a mapping from their paths")
    by_path = _by_path([*(jobs or {}).items(), *named.items()])
    if not by_path:
        raise ValueError("a problem file needs at least one job")
    target = os.path.realpath(os.fsdecode(path))  # a link stays a link
    if os.path.exists(target) and not os.path.isfile(target):
        raise FileExistsError(errno.EEXIST, "it is not a regular file", target)
    with _draft_of(target) as draft:
        with h5py.File(draft, "w", libver="earliest") as file:
            for job_path, job in by_path.items():
                with _about(job_path):
                    _write_job(file, job_path, job)
        _publish(draft, target, force)
