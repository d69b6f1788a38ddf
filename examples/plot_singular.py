"""Plots the share of singular matrices in the table of an rref sweep, beside the exact chance."""

import argparse
import math

import pandas
from matplotlib.figure import Figure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="from quintet show --csv")
parser.add_argument("picture")
arguments = parser.parse_args()

table = pandas.read_csv(arguments.table)
table["singular"] = table["rank"] < table["n"]
shares = table.pivot_table("singular", index="modulus", columns="n")
print(shares.round(3))

figure = Figure(figsize=(6, 3.8), layout="constrained")
axes = figure.add_subplot(xscale="log", xlabel="prime p", ylabel="share that is singular")
for n in shares.columns:
    (points,) = axes.plot(shares[n], "o", label=f"n = {n}")
    exact = [1 - math.prod(1 - p**-k for k in range(1, n + 1)) for p in shares.index]
    axes.plot(shares.index, exact, color=points.get_color(), linewidth=1)
axes.set_xticks(shares.index, shares.index)
axes.set_xticks([], minor=True)
axes.legend()
figure.savefig(arguments.picture)
