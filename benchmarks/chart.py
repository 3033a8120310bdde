"""The chart of speed against TensorFlow.js."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def draw(ratios: Mapping[str, Mapping[str, float]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    axes = figure.subplots()
    names = list(next(iter(ratios.values())))
    rows, thickness = np.arange(len(names)), 0.8 / len(ratios)
    for number, (driver, found) in enumerate(ratios.items()):
        values = np.array(list(found.values()))
        bars = axes.barh(rows + number * thickness, values - 1, thickness, left=1, label=driver)
        axes.bar_label(bars, [f"{value:.1f}" for value in values], padding=3, fontsize=8)
    axes.set_xscale("log")
    ticks = [0.5, 1, 2, 4, 8, 16, 32]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(rows + 0.4 - thickness / 2, names)
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Times as fast as TensorFlow.js 4.22, with fast math")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
