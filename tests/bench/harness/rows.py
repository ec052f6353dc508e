"""A line of the results: what was measured in each round, and what it should be."""

import dataclasses
import statistics
from collections.abc import Sequence


def figure(value: float) -> str:
    """Three significant digits, but never an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{float(f'{value:.3g}'):g}"


def typical(samples: Sequence[float]) -> str:
    return figure(statistics.median(samples))


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [one / other for one, other in zip(above, below, strict=True)]


def percentile(samples: Sequence[float], share: float) -> float:
    return sorted(samples)[min(len(samples) - 1, int(len(samples) * share))]


@dataclasses.dataclass
class Row:
    """It is judged by the median of its samples. Without a bound it only informs."""

    name: str
    samples: Sequence[float]
    unit: str
    detail: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self) -> bool:
        median = statistics.median(self.samples)
        return (self.at_most is not None and median > self.at_most
                or self.at_least is not None and median < self.at_least)

    def __str__(self) -> str:
        result = f"{typical(self.samples)} {self.unit}"
        if len(self.samples) > 1:
            result += f" ({figure(min(self.samples))}-{figure(max(self.samples))})"
        target = ""
        if self.at_most is not None:
            target = f"<= {figure(self.at_most)}"
        elif self.at_least is not None:
            target = f">= {figure(self.at_least)}"
        verdict = "MISSED" if self.missed else "met" if target else ""
        return f"  {self.name:<46} {result:<26} {target:<10} {verdict:<6}  {self.detail}".rstrip()
