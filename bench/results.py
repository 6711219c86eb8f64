"""One row of the report: its timings, and what they come to beside the targets."""

from dataclasses import dataclass

from cases import READ, Goal, Group, Shape
from native import Timing


@dataclass(frozen=True)
class Result:
    group: Group
    dtype: str
    shape: Shape
    timings: dict[str, Timing]
    pack_bytes: int = 0
    note: str = ""
    device: str = ""
    operations: float | None = None  # If they are not those of a product.

    def bound(self, goal: Goal) -> float | None:
        return goal.bounds.get(self.dtype) if goal.only_at in (None, self.shape) else None

    def figure(self, goal: Goal) -> float | None:
        if goal.subject not in self.timings or goal.reference not in self.timings:
            return None
        ratio = self.timings[goal.subject].seconds / self.timings[goal.reference].seconds
        return {"speed": 100 / ratio, "speedup": 1 / ratio, "time": ratio}[goal.kind]

    def meets(self, goal: Goal) -> bool | None:
        """None if there is no target, or nothing to compare with."""
        figure, bound = self.figure(goal), self.bound(goal)
        if figure is None or bound is None:
            return None
        return figure <= bound if goal.kind == "time" else figure >= bound

    def verdict_text(self, goal: Goal) -> str:
        figure, meets = self.figure(goal), self.meets(goal)
        if figure is None:
            return f"- (target {bound:g})" if (bound := self.bound(goal)) else "-"
        text = f"{figure:.1f}%" if goal.kind == "speed" else f"{figure:.2f}"
        if meets is None:
            return text
        return f"{text} (target {goal.bounds[self.dtype]:g}, {'met' if meets else 'MISSED'})"

    def timing_text(self, contender: str) -> str:
        timing = self.timings.get(contender)
        if timing is None:
            return "-"
        rows, columns, depth = self.shape
        speed = (self.operations or 2 * rows * columns * depth) / timing.seconds / 1e9
        by_unit = {
            "GOP/s": f"{speed:.1f}",
            "GB/s of f32": f"{4 * columns * depth / timing.seconds / 1e9:.1f}",
            "ns": f"{timing.seconds * 1e9:.0f}",
            "ms": f"{timing.seconds * 1e3:.2f}",
        }
        value = f"{self.pack_bytes / timing.seconds / 1e9:.1f} GB/s" if contender == READ else by_unit[self.group.unit]
        return f"{value} ~{timing.spread:.0%}"

    def line(self) -> str:
        goals = [goal for goal in self.group.goals if self.figure(goal) is not None]
        timings = [f"{name} {self.timing_text(name)}" for name in self.group.contenders if name in self.timings]
        verdicts = [f"{goal.heading}: {self.verdict_text(goal)}" for goal in goals]
        parts = ["; ".join(verdicts), ", ".join(timings), self.note, self.device]
        return f"{self.dtype:<10}{self.shape!s:<16}" + " | ".join(part for part in parts if part)


def describe_tally(met: int, missed: int, unmeasured: int) -> str:
    rest = f"; {unmeasured} more had no peer to compare with" if unmeasured else ""
    return f"{met} of {met + missed} targets met{rest}."


def tally(results: list[Result]) -> str:
    verdicts = [result.meets(goal) for result in results for goal in result.group.goals if result.bound(goal)]
    return describe_tally(*map(verdicts.count, (True, False, None)))
