"""Plots as SVG, drawn by matplotlib without pyplot."""

import io
import math
import re
import threading
from functools import lru_cache
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from fairreport.records.findings import Verdict
from fairreport.report.document import Plot
from fairreport.report.style import COLORS, VERDICTS
from fairreport.report.wording.rounding import tick_label
from fairreport.report.wording.translation import language, say

_TEXT = COLORS["quiet"]
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fairreport",
    "text.parse_math": False,
    "font.size": 8.5,
    "text.color": _TEXT,
    "axes.labelcolor": _TEXT,
    "axes.labelpad": 3,
    "axes.edgecolor": COLORS["axis"],
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "xtick.color": _TEXT,
    "xtick.major.size": 2,
    "xtick.major.width": 0.6,
    "xtick.major.pad": 2,
    "ytick.color": _TEXT,
    "ytick.major.size": 0,
}
# matplotlib's settings are global, and a panel may draw from another thread.
_DRAWING = threading.Lock()


class _Ticks(ScalarFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return tick_label(super().__call__(x, pos))


def svg(plot: Plot, font: str, size: float = 8.5) -> str:
    """Draw a plot as SVG, leaving its text to be set in the given CSS font family."""
    drawing = re.sub(r"'DejaVu Sans'[^;\"]*", font, _draw_svg(plot, language().tag))
    return drawing.replace(f": {_STYLE['font.size']}px", f": {size}px")


@lru_cache(maxsize=1024)
def _draw_svg(plot: Plot, language_tag: str) -> str:
    """Draw a plot as SVG. The tag only keeps the languages apart in the cache."""
    out = io.StringIO()
    # Starting from the defaults keeps a user's own style out of the certificate.
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if not k.startswith("backend")}
    with _DRAWING, matplotlib.rc_context({**defaults, **_STYLE}):
        figure = Figure(figsize=(3.35, 1.55))
        axes = figure.add_axes((0.15, 0.23, 0.82, 0.68))
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(_Ticks())
        _STYLES[plot.style](axes, plot)
        axes.grid(axis="y", color=COLORS["grid"], linewidth=0.5)
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(out, format="svg", transparent=True, metadata=blank)
    text = out.getvalue()
    return re.sub(r"\s*\n\s*", " ", text[text.index("<svg") :])


def _histogram(axes: Axes, plot: Plot) -> None:
    for series in plot.series:
        color = COLORS[series.role]
        if series.role == "reference":
            axes.stairs(series.y, series.x, fill=True, color=color, alpha=0.45, linewidth=0)
        else:
            axes.stairs(series.y, series.x, color=color, linewidth=1.4)
    _mark_cutoff(axes, plot)


def _curve(axes: Axes, plot: Plot) -> None:
    """Draw estimates with their intervals, over the shaded limit."""
    limits = filter(math.isfinite, plot.band or (0,))
    top = 1.1 * max(*(y for series in plot.series for y in series.y), *limits)
    top = (
        max(top, *(min(end, 1.4 * top) for series in plot.series for end in (0, *series.high))) or 1
    )
    if plot.band:
        axes.axhspan(plot.band[0], min(plot.band[1], top), color=COLORS["band"], linewidth=0)
    for series in plot.series:
        color = COLORS[series.role]
        if series.low:
            high = [min(end, top) for end in series.high]
            axes.fill_between(series.x, series.low, high, color=color, alpha=0.22, linewidth=0)
        axes.plot(series.x, series.y, color=color, linewidth=1.3, marker="o", markersize=2)
    axes.set_ylim(0, top)
    _mark_cutoff(axes, plot)


def _mark_cutoff(axes: Axes, plot: Plot) -> None:
    edges = plot.series[0].x
    if plot.cutoff is not None and edges[0] <= plot.cutoff <= edges[-1]:
        axes.axvline(plot.cutoff, color=_TEXT, linewidth=0.7, linestyle=(0, (3, 2)))
        axes.text(
            plot.cutoff, 1.02, say("cutoff"), ha="center", transform=axes.get_xaxis_transform()
        )
    axes.margins(x=0.01)


def _gap(axes: Axes, plot: Plot) -> None:
    """Draw two groups' quantiles, and shade the gap between them."""
    reference, group = plot.series
    axes.fill_between(group.x, group.y, reference.y, color=COLORS["group"], alpha=0.16, lw=0)
    axes.plot(reference.x, reference.y, color=COLORS["reference"], linewidth=2.2)
    axes.plot(group.x, group.y, color=COLORS["group"], linewidth=1.3)
    axes.set_xlim(0, 100)
    low, high = axes.get_ylim()
    if plot.cutoff is not None and low <= plot.cutoff <= high:
        axes.axhline(plot.cutoff, color=_TEXT, linewidth=0.7, linestyle=(0, (3, 2)))
        axes.text(1, plot.cutoff, say("cutoff"), va="bottom")


def _timeline(axes: Axes, plot: Plot) -> None:
    """Draw a dot for each period over the baseline and the limit, with a bar above each alarm."""
    dots, *lines = plot.series
    size = 1.6 if len(dots.x) > 60 else 3
    axes.plot(dots.x, dots.y, "o", color=COLORS["group"], markersize=size, markeredgewidth=0)
    for line in lines:
        axes.plot(line.x, line.y, color=COLORS["quiet"], linewidth=0.9)
    limits = list(filter(math.isfinite, plot.band or ()))
    axes.update_datalim([(dots.x[0], limit) for limit in limits])
    axes.margins(x=0.02, y=0.12)
    bottom, top = axes.set_ylim(axes.get_ylim())
    if plot.band:
        axes.axhspan(max(plot.band[0], bottom), min(plot.band[1], top), color=COLORS["band"], lw=0)
    for start, end in plot.shaded:
        axes.axvspan(start, end, 0.95, 1, color=VERDICTS[Verdict.OUTSIDE].color, linewidth=0)
    axes.set_xticks(*zip(*plot.ticks, strict=True))


def _calibration(axes: Axes, plot: Plot) -> None:
    """Draw mean actual outcomes against mean scores, beside the line on which they are equal."""
    ends = [pick(x for series in plot.series for x in series.x) for pick in (min, max)]
    axes.plot(ends, ends, color=_TEXT, linewidth=0.7, linestyle=(0, (3, 2)))
    for series in plot.series:
        axes.plot(series.x, series.y, "o-", color=COLORS[series.role], linewidth=1.3, markersize=3)


_STYLES = {
    "histogram": _histogram,
    "gap": _gap,
    "curve": _curve,
    "timeline": _timeline,
    "calibration": _calibration,
}
