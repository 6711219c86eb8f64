"""Draws each library's share of the core's limit, with a panel for each kind of shape."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cases import CUBE, GROUPS, NUMKONG, NUMPY, ONEDNN, OURS, PEAK, WIDE, Shape
from results import Result

COLOURS = {OURS: "#1668b4", ONEDNN: "#e69f00", NUMKONG: "#5aa58c", NUMPY: "#b4b4b4"}

# A group, and which of its shapes if it has several.
PANELS: list[tuple[str, Shape | None]] = [("large", CUBE), ("large", WIDE), ("few", None), ("stream", None)]

BAR = 0.2


def draw_panel(axes: Axes, results: list[Result]) -> None:
    group = results[0].group
    goal = group.goals[0]
    for place, result in enumerate(results):
        names = [name for name in COLOURS if name in result.timings]
        for index, name in enumerate(names):
            share = 100 * result.timings[goal.reference].seconds / result.timings[name].seconds
            x = place + (index - (len(names) - 1) / 2) * BAR
            axes.bar(x, share, BAR * 0.92, color=COLOURS[name])
            axes.text(x, 2, f"{share:.0f}", ha="center", fontsize=8, color="white" if name == OURS else "black")
            if name == OURS:
                axes.hlines(goal.bounds[result.dtype], x - BAR * 0.7, x + BAR * 0.7, color="black")
    one_shape = all(result.shape == results[0].shape for result in results)
    axes.set_title(str(results[0].shape) if one_shape else group.title, loc="left", fontsize=11)
    axes.set_xticks(range(len(results)), [result.dtype for result in results])
    axes.set_ylabel("% of the instruction's peak" if goal.reference == PEAK else "% of a read of the pack")
    axes.set_ylim(0, max(105, axes.get_ylim()[1]))
    axes.axhline(100, color="#888888", linewidth=0.7, linestyle=":")
    axes.spines[["top", "right"]].set_visible(False)


def draw_chart(path: Path, title: str, results: list[Result]) -> bool:
    """Returns whether any of the results belongs in the chart."""
    panels = [
        [result for result in results if result.group is GROUPS[group] and shape in (None, result.shape)]
        for group, shape in PANELS
    ]
    if not any(panels):
        return False
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    for index, members in enumerate(filter(None, panels)):
        draw_panel(figure.add_subplot(2, 2, index + 1), members)
    present = [name for name in COLOURS if any(name in result.timings for result in results)]
    keys = [*(Patch(color=COLOURS[name], label=name) for name in present), Line2D([], [], c="black", label="target")]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle(title)
    # Text as text, fixed ids and no date keep the file small and its changes readable.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None})
    return True
