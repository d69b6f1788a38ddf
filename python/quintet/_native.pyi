from typing import final

version: str

@final
class Job:
    def outputs(self) -> list[tuple[str, tuple[int, ...], str]]:
        """Each one's name, shape and type."""

    def estimate(self) -> tuple[float, float, bool, bool]:
        """The seconds on CPUs and on a GPU, whether it may take far longer, and whether it fits."""

    def run(
        self, outputs: list[object], tracks_progress: bool, /
    ) -> tuple[bytearray | None, tuple[int, ...]]:
        """Returns the statuses, or None if all are `ok`, and the batch's shape."""

    def cancel(self) -> None: ...
    def progress(self) -> float: ...
    def cause(self, problem: int, /) -> str: ...

def open(ordinal: int, threads: int, memory_limit: int, /) -> object:
    """A context, on CPUs if the ordinal is negative."""

def prepare(
    context: object, kind: str, inputs: dict[str, object], options: dict[str, str], stream: int, /
) -> Job:
    """Arrays are aligned buffers, or capsules of DLPack."""

def gpu_count() -> int: ...
def input_names(kind: str, /) -> list[str]: ...
def option_names(kind: str, /) -> list[str]: ...
def output_names(kind: str, /) -> list[str]: ...
def end_threads() -> None:
    """Ends this thread's OpenMP team, which starts again when it is needed."""
