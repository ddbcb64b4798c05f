"""The report's pictures. They hold no user's text: the page sets that, in the reader's own fonts."""

import base64
import io
import re
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sublid.arrays import Bools, Floats
from sublid.evaluation.metrics import DetCurve

COLOURS = ("#0b57a4", "#d55e00", "#009e73", "#b5519c", "#e6a800", "#56b4e9")
GREY = "#c4c9d0"

_Line = tuple[Sequence[float] | Floats, Sequence[float] | Floats]
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a929c",
    "grid.color": "#eceef1",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_GUIDE = {"color": "#6b7480", "linewidth": 0.8, "linestyle": (0, (4, 3))}
_DET_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40, 60, 80)
_LEAST_IN_BIN = 5


def colour(rank: int) -> str:
    return COLOURS[rank] if rank < len(COLOURS) else GREY


def duration_plot(ticks: Sequence[str], accuracies: Sequence[Sequence[float]], chance: float) -> str:
    """Each system's accuracy at each of the lengths that `ticks` names."""

    def frame(axes: Any) -> None:
        axes.axhline(100 * chance, **_GUIDE)
        axes.set_xticks(range(len(ticks)), ticks)
        axes.set(xlim=(-0.3, len(ticks) - 0.7), ylim=(0, 102), xlabel="test length", ylabel="accuracy (%)")

    return _plot("duration", [(range(len(row)), 100 * np.array(row)) for row in accuracies], frame, "o")


def det_plot(curves: Sequence[DetCurve]) -> str:
    """Misses against false alarms, on normal-deviate axes."""
    deviates = np.linspace(-4, 4, 401)
    rates = [NormalDist().cdf(deviate) for deviate in deviates]
    ticks = np.interp(np.divide(_DET_TICKS, 100), rates, deviates)
    limits = (ticks[0] - 0.1, ticks[-1] + 0.1)
    lines: list[_Line] = []
    for curve in curves:
        x, y = np.interp(curve.false_alarms, rates, deviates), np.interp(curve.misses, rates, deviates)
        visible = np.diff(((y - x) * 30).round(), prepend=np.inf) != 0
        visible[:-1] |= visible[1:]
        lines.append((np.maximum(x[visible], ticks[0] - 0.07), np.maximum(y[visible], ticks[0] - 0.07)))

    def frame(axes: Any) -> None:
        axes.plot(limits, limits, **_GUIDE)
        axes.set_xticks(ticks, map(str, _DET_TICKS))
        axes.set_yticks(ticks, map(str, _DET_TICKS))
        axes.set(xlim=limits, ylim=limits, xlabel="false alarms (%)", ylabel="misses (%)")

    return _plot("det", lines, frame, "")


def reliability(confidences: Floats, right: Bools) -> tuple[Floats, Floats]:
    """The mean top posterior and the accuracy, in each bin of that posterior that has enough trials."""
    num_bins = 10 if len(right) >= 500 else 5
    bins = np.minimum(confidences * num_bins, num_bins - 1).astype(int)
    counts = np.bincount(bins)
    full = counts >= _LEAST_IN_BIN
    return np.bincount(bins, confidences)[full] / counts[full], np.bincount(bins, right)[full] / counts[full]


def calibration_plot(curves: Sequence[tuple[Floats, Floats]]) -> str:
    def frame(axes: Any) -> None:
        axes.plot((0, 100), (0, 100), **_GUIDE)
        axes.set(xlim=(0, 102), ylim=(0, 102), xlabel="posterior of the decision (%)", ylabel="accuracy (%)")

    return _plot("calibration", [(100 * x, 100 * y) for x, y in curves], frame, "o")


def _plot(name: str, lines: Sequence[_Line], frame: Callable[[Any], None], marker: str) -> str:
    """An SVG element, in which the line of the system ranked r has the id `NAME-line-r`."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", {**_STYLE, "svg.hashsalt": name}]):
        figure = Figure((3.8, 3.6))
        axes = figure.add_axes((0.15, 0.14, 0.82, 0.84))
        frame(axes)
        for rank, (x, y) in reversed(list(enumerate(lines))):
            width = 2.2 if rank == 0 else 1.3 if rank < len(COLOURS) else 0.8
            (line,) = axes.plot(x, y, color=colour(rank), linewidth=width, gid=f"{name}-line-{rank}")
            line.set(marker=marker, markersize=2.2 * width)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return re.sub(r'.*?<svg[^>]*(viewBox="[^"]*")[^>]*>', r"<svg \1>", text.getvalue(), count=1, flags=re.S)


def spectrogram(samples: Floats, sample_rate: int) -> str:
    """A JPEG data address: 0 Hz to half the sample rate, over 65 dB, a column every 5 ms."""
    from matplotlib.image import imsave

    size = sample_rate // 50
    emphasised = np.pad(samples - 0.9 * np.roll(samples, 1), size // 2)
    frames = sliding_window_view(emphasised, size)[:: size // 4] * np.hanning(size)
    decibels = 20 * np.log10(np.abs(np.fft.rfft(frames)).T + 1e-9)
    top, image = max(decibels.max(), -100), io.BytesIO()
    imsave(image, decibels, vmin=top - 65, vmax=top, cmap="magma", origin="lower", format="jpeg")
    return f"data:image/jpeg;base64,{base64.b64encode(image.getvalue()).decode()}"
