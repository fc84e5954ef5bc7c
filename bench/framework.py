"""Runs the product and its peer in turn, checks that they agree, and records the result."""

import functools
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg
from psycopg.rows import dict_row

from bench import memory, results
from bench.contenders import Connection, Contender, as_text
from bench.results import Result

ROOT = Path(__file__).resolve().parents[1]
SCHEMA = "gpuxml_bench"
CACHE_FOLDER = "base/pgsql_tmp.gpuxml"

# A backend under auto starts its device during its first calls. One that is still on the host after
# this long has chosen the host.
SETTLING_SECONDS = 2.5

# A query by LATERAL reports once for each row.
PROFILES_SHOWN = 12

Workload = Callable[["Bench"], None]
TARGETS: dict[str, list[Workload]] = {}


def target(name: str) -> Callable[[Workload], Workload]:
    """Registers a function as a target, or as one part of it."""

    def register(workload: Workload) -> Workload:
        TARGETS.setdefault(name, []).append(workload)
        return workload

    return register


class BenchError(Exception):
    """A benchmark that cannot run, or whose contenders disagree."""


@dataclass(frozen=True)
class Rate:
    per_second: float


@dataclass(frozen=True)
class Goal:
    """With a GPU and without: times the peer's speed, a Rate, or None to report only."""

    gpu: float | Rate | None = None
    cpu: float | Rate | None = None


@dataclass
class Timing:
    """The runs of one contender."""

    contender: Contender
    runs: list[float] = field(default_factory=list)
    last_runs: list[dict[str, Any]] = field(default_factory=list)
    answer: str | None = None
    notices: list[str] = field(default_factory=list)  # of the latest run

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)

    @property
    def last_run(self) -> dict[str, Any]:
        """gpuxml_last_run() after the median run."""
        return self.last_runs[self.runs.index(statistics.median_low(self.runs))]


@dataclass
class Bench:
    folder: Path
    device: str = "auto"
    scale: float = 1
    sample: float = 0.1
    seed: int = 1
    repeats: int = 3
    patience: float = 4
    profile: bool = False
    target: str = ""
    is_cache_full: bool = False
    results: list[Result] = field(default_factory=list)

    @functools.cached_property
    def gpus(self) -> list[str]:
        return [n for (n,) in self.execute("SELECT name FROM gpuxml_devices() WHERE type = 'gpu'")]

    @property
    def has_gpu(self) -> bool:
        return bool(self.gpus)

    @property
    def machine(self) -> str:
        return " and ".join([f"{os.cpu_count()} cores", *(self.gpus if self.aims_at_gpu else [])])

    @property
    def aims_at_gpu(self) -> bool:
        """A GPU's goals also hold for the calls that auto keeps on the host."""
        return self.device not in ("host", "cpu") and self.has_gpu

    def scaled(self, count: float) -> int:
        """A full-size count at this run's scale."""
        return max(1, round(count * self.scale))

    def sampled(self, count: float) -> int:
        """The part of an already scaled count that a slow peer gets."""
        return max(1, round(count * self.sample))

    def connect(self, device: str = "") -> Connection:
        """A new backend. Tables go to a schema that is dropped at the end."""
        settings = {
            "search_path": f"{SCHEMA},public",
            "gpuxml.device": device or self.device,
            "max_parallel_workers_per_gather": "0",
            "jit": "off",
            "TimeZone": "UTC",
            "gpuxml.profile": str(self.profile),
        }
        db = psycopg.connect(autocommit=True, prepare_threshold=None, client_encoding="UTF8")
        for setting in settings.items():
            db.execute("SELECT set_config(%s, %s, false)", setting)
        return db

    def execute(self, *statements: str) -> list[tuple[Any, ...]]:
        """Runs statements off the clock, in a backend of their own; gives the last one's rows."""
        with self.connect() as db:
            for statement in statements:
                cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def wait_for_compilers(self) -> None:
        files = f"pg_ls_dir('{CACHE_FOLDER}', true, false)"
        while self.execute(f"SELECT name FROM {files} name WHERE name LIKE 'order-%'"):
            time.sleep(0.1)

    def fill_kernel_cache(self) -> None:
        """Without a GPU, auto compiles little, and only what it has met."""
        if self.aims_at_gpu and not self.is_cache_full:
            self.execute("SET gpuxml.allowed_devices = gpu", "SELECT gpuxml_warm_up()")
            self.is_cache_full = True

    def program(self, name: str) -> str:
        """The compiled bench/programs/NAME: from PATH, or else built now."""
        if found := shutil.which(f"bench-{name}"):
            return found
        built = f"build/bench/bench-{name}"
        if subprocess.run(["make", "-s", "-C", ROOT, built]).returncode != 0:
            raise BenchError(f"bench-{name} is not on PATH and cannot be built")
        return str(ROOT / built)

    def run(self, timing: Timing, db: Connection) -> None:
        """Adds one run to a timing. The first also takes the answer."""
        contender = timing.contender
        if contender.before:
            db.execute(contender.before)
        notices: list[str] = []
        db.add_notice_handler(note := lambda notice: notices.append(notice.message_primary or ""))
        seconds, answer = contender.run(db)
        db.remove_notice_handler(note)
        timing.runs.append(seconds)
        timing.notices = notices
        with db.cursor(row_factory=dict_row) as cursor:
            timing.last_runs += cursor.execute("SELECT * FROM gpuxml_last_run()")
        if timing.answer is None:
            query = contender.answer
            timing.answer = as_text(db.execute(query).fetchall()) if query else answer

    def wants_more(self, timing: Timing) -> bool:
        return len(timing.runs) < self.repeats and sum(timing.runs) < self.patience

    def settle(self, first: Timing, db: Connection) -> None:
        """Repeats a backend's first call off the clock, while auto may yet take a device."""
        timing = Timing(first.contender, last_runs=list(first.last_runs), answer=first.answer)
        end = time.monotonic() + SETTLING_SECONDS
        while time.monotonic() < end and timing.last_runs[-1]["device_type"] == "host":
            self.run(timing, db)
        self.run(timing, db)  # a call that moved has not yet made all of its buffers

    def compare(
        self,
        title: str,
        product: Contender,
        *peers: Contender | tuple[Contender, Goal],
        goal: Goal | None = None,
        unit: str = "",
        kernel_time: bool = False,
        same_answer: bool = True,
    ) -> list[Result]:
        """Times the product against each peer, and records a result for each.

        `goal` serves the peers that come without their own, or a product that has no peer.
        `unit` names the contenders' `amount`, to show a rate. `kernel_time` counts only the
        product's kernels. `same_answer=False` is for a peer that does a different job; the
        product's answer is then checked against the host device's.
        """
        pairs = [peer if isinstance(peer, tuple) else (peer, goal) for peer in peers]
        others = [Timing(peer) for peer, _ in pairs]

        self.fill_kernel_cache()
        cold = Timing(product)  # fills the file cache, and the kernel cache of a named device
        with self.connect() as db:
            self.run(cold, db)
            if self.device == "auto" and not self.has_gpu:
                self.settle(cold, db)
        self.wait_for_compilers()
        first, warm = Timing(product, answer=cold.answer), Timing(product, answer=cold.answer)
        with self.connect() as db, self.connect() as peer_db:
            with memory.sampled(db.info.backend_pid) as samples:
                self.run(first, db)
            if self.device == "auto":
                self.settle(first, db)
            turns = [(warm, db)] + [(other, peer_db) for other in others]
            while turns := [turn for turn in turns if self.wants_more(turn[0])]:
                for turn in turns:
                    self.run(*turn)

        witnesses = others
        if not same_answer:
            witnesses = [Timing(product)]
            with self.connect("host") as db:
                self.run(witnesses[0], db)
        check_answers(warm, *witnesses)

        notes = []
        if kernel_time:
            notes.append(f"kernels only; the whole call takes {results.duration(warm.seconds)}")
            warm.runs = [run["kernel_ms"] / 1000 for run in warm.last_runs]
        found = [
            self.judge(title, warm, other, own_goal, unit)
            for other, (_, own_goal) in zip(others, pairs, strict=True)
        ] or [self.judge(title, warm, None, goal, unit)]
        for result in found:
            result.first_call_seconds = first.seconds
            result.peak_mb = max(samples, default=None)
            result.notes += notes
            self.record(result)
        return found

    def judge(
        self, title: str, product: Timing, peer: Timing | None, goal: Goal | None, unit: str = ""
    ) -> Result:
        amount, seconds = product.contender.amount, product.seconds
        result = Result(self.target, title, seconds, product.last_run, self.machine)
        if unit:
            result.rate = results.rate(amount / seconds, unit)
        if peer:
            result.peer = peer.contender.name
            result.peer_seconds = peer.seconds * amount / peer.contender.amount
            result.ratio = result.peer_seconds / seconds
            if peer.contender.amount != amount:
                result.notes.append(f"the peer ran on {peer.contender.amount / amount:.1%} of it")
        if self.profile:
            result.notes += product.notices[-PROFILES_SHOWN:]
        wanted = goal and (goal.gpu if self.aims_at_gpu else goal.cpu)
        if isinstance(wanted, Rate):
            result.goal = results.rate(wanted.per_second, unit)
            result.met = amount / seconds >= wanted.per_second
        elif wanted and result.ratio:
            result.goal, result.met = f"{wanted:.3g}x", result.ratio >= wanted
        return result

    def record(self, result: Result) -> None:
        self.results.append(result)
        print(result, flush=True)


def check_answers(product: Timing, *others: Timing) -> None:
    if not product.answer:
        raise BenchError(f"{product.contender.name} gave no answer to check")
    for other in others:
        if other.answer != product.answer:
            raise BenchError(
                f"{product.contender.name} gave {product.answer!r:.200}, "
                f"but {other.contender.name} gave {other.answer!r:.200}"
            )
