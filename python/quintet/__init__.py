"""Linear solves, eliminations over GF(p), scans, polynomial products and knapsacks, on GPUs or CPUs.

>>> quintet.solve([[2, 1], [1, 3]], [3, 4]).x
array([1., 1.])

Lists, NumPy arrays and the tensors of PyTorch, CuPy and JAX go in, and the same sort of array comes back, on
the same device. Axes in front make a batch, and broadcast as in NumPy. Every problem gets a `Status`,
and any but `ok` gives a `StatusWarning`.

`write` makes a problem file for `quintet run`, and `read` opens its results.
"""

from ._call import call
from ._contexts import gpu_count, release_memory
from ._files_read import ResultFile, StoredResult, read
from ._files_write import write
from ._kinds import knapsack, polymul, rref, scan, solve
from ._native import version as __version__
from ._result import Result, Status, StatusWarning

__all__ = [
    "Result",
    "ResultFile",
    "Status",
    "StatusWarning",
    "StoredResult",
    "__version__",
    "call",
    "gpu_count",
    "knapsack",
    "polymul",
    "read",
    "release_memory",
    "rref",
    "scan",
    "solve",
    "write",
]
