"""Batch axes that broadcast."""

import numpy as np
import pytest
import quintet
from numpy.testing import assert_allclose, assert_array_equal


def test_strided_inputs_along_different_axes(rng, device):
    a = rng.random((4, 5, 5, 3)).transpose(0, 3, 2, 1)[::-1, None] + 3 * np.eye(5)
    b = rng.random((2, 1, 5, 4))[..., ::2]
    result = quintet.solve(a, b, rhs="matrix", device=device)
    assert result.status.shape == (4, 2, 3)
    assert_allclose(result.x, np.linalg.solve(a, b[None]), rtol=1e-9)
    assert len(result.to_pandas()) == 24


def test_every_exact_kind(rng, device):
    a, primes = rng.integers(-99, 99, (3, 1, 4, 4)), [2, 3, 2**61 - 1]
    ranks = quintet.rref(a, modulus=primes, device=device)
    products = quintet.polymul(a[..., 0], [[2**70, 1], [3, 4], [5, 6]], modulus=primes, device=device)
    packs = quintet.knapsack(
        weights=abs(a[..., 0]), values=a[0, 0, :3], capacity=[[50], [99], [200]], device=device
    )
    for i, j in np.ndindex(3, 3):
        assert_array_equal(ranks.rref[i, j], quintet.rref(a[i, 0], modulus=primes[j]).rref)
        factor = [[2**70, 1], [3, 4], [5, 6]][j]
        assert_array_equal(products.c[i, j], quintet.polymul(a[i, 0, :, 0], factor, modulus=primes[j]).c)
        alone = quintet.knapsack(weights=abs(a[i, 0, :, 0]), values=a[0, 0, j], capacity=[50, 99, 200][i])
        assert packs.value[i, j] == alone.value


@pytest.mark.parametrize("sides", [3, 100], ids=["copied", "shared"])
def test_a_fault_spoils_the_problems_of_its_slab(rng, device, sides):
    a, b = rng.random((3, 1, 150, 150)) + 9 * np.eye(150), rng.random((1, sides, 150))
    a[1, 0, 2, 3] = np.nan
    shares = []
    with pytest.warns(quintet.StatusWarning, match=rf"problem {sides} is invalid: a\[1,0,2,3\]"):
        result = quintet.solve(a, b, device=device, progress=shares.append)
    assert result.status.tolist() == [[0] * sides, [4] * sides, [0] * sides]
    assert_allclose((a @ result.x[..., None])[::2, ..., 0], [b[0]] * 2, atol=1e-9)
    assert np.isnan(result.x[1]).all() and shares == sorted(shares)


def test_many_copies_are_made_in_steps(device):
    weights = np.arange(1, 1 + 2 * 2000).reshape(2, 1, 2000)
    capacities = np.arange(9000) % 3
    result = quintet.knapsack(
        weights=weights[::-1].swapaxes(0, 1),
        values=np.ones(2000, int),
        capacity=capacities[:, None],
        outputs=[],
        device=device,
    )
    assert_array_equal(result.value, np.stack([0 * capacities, capacities > 0], axis=1))


def test_axes_that_clash():
    with pytest.raises(ValueError, match="modulus: has the batch axes"):
        quintet.rref(np.ones((2, 3, 1, 1), int), modulus=[2, 3])
