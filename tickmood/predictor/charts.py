"""Charts as SVG."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_MOST_POINTS = 2000
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tickmood",
    "text.parse_math": False,
    "date.converter": "concise",
    "timezone": "UTC",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


@dataclass(frozen=True)
class Line:
    name: str
    x: ArrayLike  # numbers, dates or times
    y: ArrayLike
    dashed: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None  # low and high, shaded in the line's colour


@dataclass(frozen=True)
class Chart:
    title: str
    lines: Sequence[Line]
    x_label: str = ""
    y_label: str = ""
    percent: bool = False  # y holds shares
    level: float | None = None  # a rule across the chart, such as zero

    def svg(self) -> str:
        import matplotlib
        from matplotlib.figure import Figure
        from matplotlib.ticker import PercentFormatter

        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(9, 3.8), layout="constrained")
            axes = figure.add_subplot(xlabel=self.x_label, ylabel=self.y_label)
            if self.level is not None:
                axes.axhline(self.level, color="#777777", linewidth=0.8)
            handles = []
            for number, line in enumerate(self.lines):
                laps, place = divmod(number, len(_COLOURS))
                y = np.asarray(line.y, float)
                rows = _outline(y)
                x, colour = np.asarray(line.x)[rows], _COLOURS[place]
                style = "--" if line.dashed else ":" if laps else "-"
                marker = "o" if len(y) == 1 else ""
                handles += axes.plot(x, y[rows], style + marker, color=colour, linewidth=1.3)
                if line.band is not None:
                    low, high = (np.asarray(edge, float)[rows] for edge in line.band)
                    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            if self.percent:
                axes.yaxis.set_major_formatter(PercentFormatter(1))
            names = [line.name for line in self.lines]
            figure.legend(handles, names, loc="outside upper left", ncols=7, frameon=False)
            drawn = io.StringIO()
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(drawn, format="svg", metadata=blank)
        return "<svg" + drawn.getvalue().partition("<svg")[2]


def _outline(y: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The rows to draw: of a long line, the ends and each stretch's peak and trough."""
    rows = np.arange(len(y))
    if len(y) <= _MOST_POINTS:
        return rows
    stretches = np.array_split(rows, _MOST_POINTS // 2)
    extremes = [part[pick(y[part])] for part in stretches for pick in (np.argmin, np.argmax)]
    return np.unique([0, *extremes, len(y) - 1])
