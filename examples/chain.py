"""Writes a frequency sweep of a chain of masses and springs, fixed at one end and shaken at the other."""

import argparse

import h5py
import numpy as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("problems")
arguments = parser.parse_args()

n = 100
stiffness = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
stiffness[-1, -1] = 1
mass = np.eye(n)
damping = 0.001 * mass + 0.1 * stiffness
omega = np.linspace(0.001, 0.2, 1000)

with h5py.File(arguments.problems, "w") as file:
    job = file.create_group("chain")
    job.attrs["kind"] = "solve"
    job["terms"] = [stiffness, mass, damping]
    job["coefficients"] = np.stack([np.ones_like(omega), -(omega**2), 1j * omega], axis=1)
    job["user_omega"] = omega
    job["b"] = np.eye(n)[-1]
