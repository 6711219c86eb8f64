"""Draws each library's share of the core's limit, with a line for each dtype and a panel for each kind of shape."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cases import DTYPES, GROUPS, NUMKONG, NUMPY, ONEDNN, OURS, PANELS, PEAK
from results import Result

BAR_COLOUR = "#a9cbec"
MARKS = {ONEDNN: ("D", "#d98200"), NUMKONG: ("o", "#1b7a5a"), NUMPY: ("^", "#777777")}


def draw_panel(axes: Axes, dtypes: list[str], results: list[Result]) -> None:
    group = results[0].group
    goal = group.goals[0]
    for result in results:
        line, limit = dtypes.index(result.dtype), result.timings[goal.reference].seconds
        shares = {name: 100 * limit / timing.seconds for name, timing in result.timings.items()}
        axes.barh(line, shares[OURS], 0.7, color=BAR_COLOUR)
        axes.text(-2, line, f"{shares[OURS]:.0f}", ha="right", va="center", fontsize=9)
        axes.vlines(goal.bounds[result.dtype], line - 0.45, line + 0.45, color="black")
        for name, (marker, colour) in MARKS.items():
            if name in shares:
                axes.plot(shares[name], line, marker, color=colour, markersize=5)
    axes.set_title(
        "One row, 256 MiB pack" if group is GROUPS["stream"] else str(results[0].shape), loc="left", fontsize=11
    )
    axes.set_yticks(range(len(dtypes)), dtypes)
    axes.set_ylim(len(dtypes) - 0.4, -0.6)
    axes.set_xlabel("% of the instruction's peak" if goal.reference == PEAK else "% of a read of the pack")
    axes.set_xlim(-14, max(105, axes.get_xlim()[1]))
    axes.axvline(100, color="#888888", linewidth=0.7, linestyle=":")
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.tick_params(left=False)


def draw_chart(path: Path, title: str, results: list[Result]) -> bool:
    """Returns whether any of the results belongs in the chart."""
    panels = [
        [result for result in results if result.group is GROUPS[group] and shape in (None, result.shape)]
        for group, shape in PANELS
    ]
    panels = [members for members in panels if members]
    if not panels:
        return False
    dtypes = [name for name in DTYPES if any(result.dtype == name for members in panels for result in members)]
    figure = Figure(figsize=(11, 1.8 + 0.26 * len(dtypes)), layout="constrained")
    for axes, members in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
        draw_panel(axes, dtypes, members)
    keys = [
        Patch(color=BAR_COLOUR, label=OURS),
        Line2D([], [], color="black", marker="|", markersize=12, linestyle="", label="target"),
        *(
            Line2D([], [], color=colour, marker=marker, linestyle="", label=name)
            for name, (marker, colour) in MARKS.items()
            if any(name in result.timings for result in results)
        ),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle(title)
    # Text as text, fixed ids and no date keep the file small and its changes readable.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None})
    return True
