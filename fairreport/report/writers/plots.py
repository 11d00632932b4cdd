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
        draw, height = _STYLES[plot.style]
        figure = Figure(figsize=(3.35, height))
        left = 0.15 + 0.03 * (plot.style in ("frontier", "bars"))
        axes = figure.add_axes((left, 0.3565 / height, 0.97 - left, 1 - 0.496 / height))
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(_Ticks())
        draw(axes, plot)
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


def _frontier(axes: Axes, plot: Plot) -> None:
    """Draw the incumbent model, the candidates, and a line through the best of them."""
    incumbent, candidates, best = plot.series
    axes.plot(best.x, best.y, color=COLORS["group"], linewidth=1)
    axes.plot(
        candidates.x, candidates.y, "o", color=COLORS["group"], markersize=3.5, mec="white", mew=0.4
    )
    axes.plot(incumbent.x, incumbent.y, "s", color=COLORS["reference"], markersize=5)
    if plot.band:
        axes.axvspan(*plot.band, color=COLORS["band"], linewidth=0)
    axes.axhline(plot.cutoff or 0, color=_TEXT, linewidth=0.7, linestyle=(0, (3, 2)))
    axes.margins(x=0.08, y=0.14)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    taken: list[tuple[float, float]] = []
    for series in (incumbent, candidates):
        for x, y, label in zip(series.x, series.y, series.labels, strict=True):
            across, up = (x - left) / (right - left), (y - bottom) / (top - bottom)
            # Above the point, or else below it, unless both would run into another label.
            for side in (0.055, -0.065) if label else ():
                if all(abs(across - a) > 0.06 or abs(up + side - u) > 0.07 for a, u in taken):
                    taken.append((across, up + side))
                    axes.text(*taken[-1], label, ha="center", va="center", transform=axes.transAxes)
                    break


def _bars(axes: Axes, plot: Plot) -> None:
    (series,) = plot.series
    axes.bar(series.x, series.y, 0.6, color=COLORS["group"], alpha=0.55)
    axes.vlines(series.x, series.low, series.high, color=COLORS["ink"], linewidth=1)
    axes.axhline(0, color=COLORS["axis"], linewidth=0.8)
    axes.set_xticks(series.x, series.labels)
    axes.use_sticky_edges = False


def _history(axes: Axes, plot: Plot) -> None:
    """Draw each period's estimate and bounds over its shaded limit."""
    findings, limits, ticks = plot.series
    reach = 2 * max(map(abs, findings.y))
    # A one-sided limit has no upper end, and is shaded to the top.
    edges = (end for end in (*limits.low, *limits.high) if math.isfinite(end))
    top = 1.08 * max(0, *findings.y, *edges, *(min(end, reach) for end in findings.high)) or 1
    for x, low, high in zip(limits.x, limits.low, limits.high, strict=True):
        axes.fill_between(
            (x - 0.5, x + 0.5), low, min(high, top), color=COLORS["band"], linewidth=0.3
        )
    axes.plot(findings.x, findings.y, color=COLORS["axis"], linewidth=0.8)
    for x, y, low, high, verdict in zip(
        findings.x, findings.y, findings.low, findings.high, findings.labels, strict=True
    ):
        look = VERDICTS[Verdict(verdict)]
        shape: Any = [(a, -b) for a, b in (*look.corners, *look.corners[:1])] or "o"
        axes.plot((x, x), (low, min(high, top)), color=look.color, linewidth=1.2)
        axes.plot(
            x,
            y,
            marker=shape,
            color=look.color,
            markersize=4,
            mfc="white" if look.hollow else look.color,
        )
    axes.set_xticks(ticks.x, ticks.labels)
    lowest = min((*findings.low, *limits.low))
    bottom = lowest - 0.08 * (top - lowest)
    axes.set(xlim=(0.5, max(ticks.x) + 0.5), ylim=(bottom if lowest < 0 else max(bottom, 0), top))


# How each is drawn, and its height in inches.
_STYLES = {
    "histogram": (_histogram, 1.55),
    "gap": (_gap, 1.55),
    "curve": (_curve, 1.55),
    "bars": (_bars, 1.3),
    "history": (_history, 1.55),
    "frontier": (_frontier, 2.3),
}
