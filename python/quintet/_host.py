"""Lists, tables and the like as NumPy arrays, with no number changed on the way."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT_UP_TO = 2**53  # of the integers in a float64


class Text(np.ndarray[Any, Any]):
    """Integers as strings, for an input that takes those."""


def _as_text(shape: tuple[int, ...], values: list[Any]) -> NDArray[Any]:
    """In hexadecimal, which takes linear time. A null would end a text early, so it is made a fault."""
    texts = [hex(value) if isinstance(value, numbers.Integral) else value for value in values]
    encoded = [text.encode(errors="replace") if isinstance(text, str) else text for text in texts]
    return np.array([text.replace(b"\0", b"?") for text in encoded], "S").reshape(shape).view(Text)


def from_text(array: NDArray[Any]) -> NDArray[Any]:
    """An exact output as Python's integers, with None for a blank. Any other array stays as it is."""
    if array.dtype.kind != "S":
        return array
    return np.array([int(text, 16) if text else None for text in array.ravel().tolist()], object).reshape(
        array.shape
    )


def _from_objects(name: str, objects: NDArray[Any], takes_big: bool) -> NDArray[Any]:
    values = objects.ravel().tolist()
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    sorts = set(map(type, values))
    if takes_big and sorts & {str, bytes} and sorts <= {str, bytes, int}:
        return _as_text(objects.shape, values)
    for value in values:
        if not isinstance(value, (numbers.Integral, float, complex)):
            raise TypeError(f"{name}: holds {value!r:.40}; it must hold integers, floats or complex numbers")
    integers = [int(value) for value in values if not isinstance(value, (float, complex))]
    dtype: type[np.generic] = np.float64
    if any(isinstance(value, complex) for value in values):
        dtype = np.complex128
    if len(integers) == len(values):
        values = integers
        low, high = min(integers, default=0), max(integers, default=0)
        dtype = np.int64 if high < 2**63 else np.uint64
        if low < np.iinfo(dtype).min or high >= 2**64:
            if not takes_big:
                raise ValueError(f"{name}: holds integers that fit neither int64 nor uint64")
            return _as_text(objects.shape, values)
    elif any(value.bit_length() > 1023 or float(value) != value for value in integers):
        raise ValueError(f"{name}: holds floats, and an integer that would be rounded among them")
    return np.array(values, dtype).reshape(objects.shape)


def _from_anything(name: str, value: Any) -> NDArray[Any]:
    if isinstance(value, np.ma.MaskedArray):
        if value.dtype.kind not in "fc" and np.ma.is_masked(value):
            raise ValueError(f"{name}: has masked values, which only floats can have; they count as NaN")
        return np.asarray(value.filled(np.nan) if value.dtype.kind in "fc" else value.data)
    if hasattr(value, "toarray"):
        raise TypeError(f"{name}: is a sparse matrix; pass {name}.toarray()")
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    # NumPy makes floats of a list, and pandas of a table, that has integers of both 64-bit types.
    is_list, is_table = isinstance(value, (list, tuple)), hasattr(value, "columns")
    if (is_list or is_table) and array.dtype.char in "dD" and (abs(array.real) >= EXACT_UP_TO).any():
        return np.array(value if is_list else value.astype(object), object)
    return array


def host_array(name: str, value: Any, takes_big: bool = False) -> NDArray[Any]:
    """Aligned, with strides of whole elements, and in this machine's byte order."""
    if type(value) is Text:
        return value
    array = value if type(value) is np.ndarray else _from_anything(name, value)
    dtype = array.dtype
    if takes_big and dtype.kind == "S" and not any(stride % dtype.itemsize for stride in array.strides):
        return array.view(Text)
    if dtype.kind == "O" or (takes_big and dtype.kind in "SUT"):
        return _from_objects(name, array, takes_big)
    if dtype.kind not in "biufc" or dtype.itemsize > (16 if dtype.kind == "c" else 8):
        raise TypeError(f"{name}: holds {dtype}; it must hold numbers of up to 64 bits, or complex ones")
    if dtype.kind == "c" and any(stride % dtype.itemsize for stride in array.strides):
        array = array.copy()  # a field of records, which need only be aligned as its parts are
    return array if dtype.isnative and array.flags.aligned else array.astype(dtype.newbyteorder("="))


def option_text(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(operator.index(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, Iterable) and getattr(value, "shape", None) != ():
        words = list(value)
        if all(isinstance(word, str) for word in words):
            return ",".join(words)
    raise TypeError(f"{name}: is no input of this kind, and an option cannot be {type(value).__name__}")
