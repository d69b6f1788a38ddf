"""Where a caller's arrays live: their library and device. Results are made there too."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._host import host_array

HOST = -1  # in place of a GPU's ordinal
DEFAULT_STREAM = 1  # CUDA's legacy one, by the number that both DLPack and CUDA give it
DLPACK_GPUS = (2, 13)  # CUDA's own memory, and managed memory
DLPACK_HOSTS = (1, 3)  # plain and pinned
PER_THREAD_STREAM = 2  # which is another one on a helper thread
OWN_STREAM = 0  # for `lend`: the one that `stream` gives, so that there is nothing to wait for
Shape = tuple[int, ...]


class Home:
    """NumPy's, which also takes the results for libraries that have none here."""

    def __init__(self, ordinal: int = HOST, device: Any = None) -> None:
        self.ordinal, self.device = ordinal, device

    def stream(self) -> int:
        """The one on which the library works now."""
        return DEFAULT_STREAM

    def lend(self, name: str, array: Any, stream: int) -> object:
        """In place, and ready for work that is queued on `stream` from now on."""
        return (
            host_array(name, array)
            if self.ordinal == HOST
            else array.__dlpack__(stream=stream or DEFAULT_STREAM)
        )

    def to_host(self, name: str, array: Any) -> NDArray[Any]:
        return host_array(name, array)

    def lend_new(self, array: Any) -> object:
        """One that `empty` has just made."""
        return self.lend("", array, OWN_STREAM)

    def from_host(self, array: NDArray[Any]) -> Any:
        return array if array.ndim else array[()]

    def empty(self, shape: Shape, dtype: str) -> Any:
        """On its GPU; or None, if the results are to be made on the host."""
        return None


class Torch(Home):
    def stream(self) -> int:
        return int(sys.modules["torch"].cuda.current_stream(self.ordinal).cuda_stream) or DEFAULT_STREAM

    @staticmethod
    def _plain(name: str, array: Any) -> Any:
        if array.layout != sys.modules["torch"].strided:
            raise TypeError(f"{name}: is a sparse tensor; pass {name}.to_dense()")
        array = array.detach() if array.requires_grad else array
        array = array.resolve_conj() if array.is_conj() else array  # DLPack carries neither flag
        return array.resolve_neg() if array.is_neg() else array

    def lend(self, name: str, array: Any, stream: int) -> object:
        array = self._plain(name, array)
        if self.ordinal == HOST or stream == OWN_STREAM:  # __dlpack__ takes ten times as long
            return sys.modules["torch"].utils.dlpack.to_dlpack(array)
        return array.__dlpack__(stream=stream)

    def lend_new(self, array: Any) -> object:
        return sys.modules["torch"].utils.dlpack.to_dlpack(array)

    def to_host(self, name: str, array: Any) -> NDArray[Any]:
        return host_array(name, self._plain(name, array).cpu().numpy())

    def from_host(self, array: NDArray[Any]) -> Any:
        return sys.modules["torch"].from_numpy(array).to(self.device)

    def empty(self, shape: Shape, dtype: str) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(size=shape, dtype=getattr(torch, dtype), device=self.device)


class CuPy(Home):
    def stream(self) -> int:
        stream = int(sys.modules["cupy"].cuda.get_current_stream(self.ordinal).ptr)
        return DEFAULT_STREAM if stream in (0, PER_THREAD_STREAM) else stream

    def lend(self, name: str, array: Any, stream: int) -> object:
        with array.device:
            return array.__dlpack__(stream=stream or self.stream())

    def to_host(self, name: str, array: Any) -> NDArray[Any]:
        return host_array(name, array.get())

    def from_host(self, array: NDArray[Any]) -> Any:
        with self.device:
            return sys.modules["cupy"].asarray(array)

    def empty(self, shape: Shape, dtype: str) -> Any:
        with self.device:
            return sys.modules["cupy"].empty(shape, dtype)


class Jax(Home):
    """Unless it is told otherwise, JAX cuts 64-bit numbers to 32."""

    @staticmethod
    def _in_64_bits() -> Any:
        jax = sys.modules["jax"]
        return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True)

    def from_host(self, array: NDArray[Any]) -> Any:
        with self._in_64_bits():
            return sys.modules["jax"].device_put(array, self.device)

    def empty(self, shape: Shape, dtype: str) -> Any:
        with self._in_64_bits():
            return sys.modules["jax"].numpy.zeros(shape, dtype, device=self.device)


NUMPY = Home()


def home_of(name: str, array: Any) -> Home:
    if type(array) is np.ndarray or not hasattr(array, "__dlpack_device__"):
        return NUMPY
    torch, cupy, jax = map(sys.modules.get, ("torch", "cupy", "jax"))
    if torch and isinstance(array, torch.Tensor):
        device = array.device
        if device.type == "cpu" or (device.type == "cuda" and torch.version.cuda):
            return Torch(array.get_device(), device)
        raise TypeError(f"{name}: is on {device}; it must be on the host or an NVIDIA GPU")
    sort, ordinal = array.__dlpack_device__()
    if sort not in DLPACK_GPUS + DLPACK_HOSTS:
        raise TypeError(f"{name}: is on DLPack's device type {sort}; it must be on the host or an NVIDIA GPU")
    ordinal = ordinal if sort in DLPACK_GPUS else HOST
    if cupy and isinstance(array, cupy.ndarray):
        return CuPy(ordinal, array.device)
    if jax and isinstance(array, jax.Array):
        return Jax(ordinal, array.device)
    return Home(ordinal)
