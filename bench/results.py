"""What a benchmark found, as text and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Result:
    target: str
    title: str
    seconds: float
    last_run: dict[str, Any]
    machine: str = ""
    rate: str = ""
    peer: str = ""
    # For the product's amount of work, if the peer ran on a sample.
    peer_seconds: float | None = None
    ratio: float | None = None
    goal: str = ""
    met: bool | None = None
    first_call_seconds: float | None = None
    peak_mb: float | None = None
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        headline = [duration(self.seconds), self.rate]
        if self.ratio is not None and self.peer_seconds is not None:
            headline.append(f"{figure(self.ratio)}x {self.peer} ({duration(self.peer_seconds)})")
        if self.goal:
            headline.append(f"target {self.goal}: {'met' if self.met else 'MISSED'}")
        run = self.last_run
        details = [f"{run['device_type']} ({run['device']})", run["route"]]
        details += [
            f"{part} {run[part + '_ms'] or 0:.0f} ms" for part in ("read", "kernel", "write")
        ]
        if self.first_call_seconds is not None:
            details.append(f"first call {duration(self.first_call_seconds)}")
        if self.peak_mb is not None:
            details.append(f"peak {self.peak_mb:.0f} MB")
        lines = [", ".join(filter(None, parts)) for parts in (headline, details)] + self.notes
        return f"{self.target:<4} {self.title}: " + "\n       ".join(lines)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def rate(per_second: float, unit: str) -> str:
    if unit == "bytes":
        return f"{figure(per_second / 1e9)} GB/s"
    for size, word in ((1e9, "billion "), (1e6, "million ")):
        if per_second >= size:
            return f"{figure(per_second / size)} {word}{unit}/s"
    return f"{figure(per_second)} {unit}/s"


def save(path: Path, about: dict[str, Any], results: list[Result]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    document = about | {"results": [asdict(result) for result in results]}
    path.write_text(json.dumps(document, indent=1) + "\n")


def load(path: Path) -> list[Result]:
    return [Result(**fields) for fields in json.loads(path.read_text())["results"]]
