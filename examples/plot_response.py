"""Plots how far the last mass of chain.py moves at each frequency."""

import argparse

import h5py
import numpy as np
from matplotlib.figure import Figure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results")
parser.add_argument("picture")
arguments = parser.parse_args()

with h5py.File(arguments.results) as results:
    omega = results["chain/user_omega"][:]
    amplitude = np.abs(results["chain/x"][:, -1])
print(f"the highest peak is at {omega[amplitude.argmax()]:.4f}")

figure = Figure(figsize=(6, 3.8), layout="constrained")
axes = figure.add_subplot(yscale="log", xlabel="frequency ω", ylabel="amplitude of the last mass")
axes.plot(omega, amplitude, linewidth=1)
figure.savefig(arguments.picture)
