"""Loads as a script meets them: a new connection, default settings, and the commit included."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import data
from bench.contenders import Contender, Sql
from bench.data import File
from bench.framework import CACHE_FOLDER, Bench, Goal, Timing, check_answers

# A machine with no GPU gets this part of the rows.
SMALL_MACHINE_SHARE = 0.25

# Given a file, the SQL for it.
Script = Callable[[File], str]


def files(bench: Bench, kind: str) -> tuple[File, File]:
    """A workload at this machine's size, and the sample of it for slow peers."""
    rows = bench.scaled(data.ROWS[kind] * (1 if bench.has_gpu else SMALL_MACHINE_SHARE))
    return data.file(bench, kind, rows), data.file(bench, kind, bench.sampled(rows))


def empty_kernel_cache(bench: Bench) -> None:
    bench.wait_for_compilers()
    [(folder,)] = bench.execute("SHOW data_directory")
    shutil.rmtree(Path(folder, CACHE_FOLDER), ignore_errors=True)
    bench.is_cache_full = False


def run_fresh(bench: Bench, timing: Timing, prepare: str, is_cold: bool = False) -> None:
    """Adds a run in a new backend, after `prepare` has run in another."""
    bench.execute(prepare, "CHECKPOINT")
    if is_cold:
        empty_kernel_cache(bench)
    bench.wait_for_compilers()
    with bench.connect() as db:
        bench.run(timing, db)


@dataclass
class Case:
    """A table `loaded`, and two ways to fill it."""

    title: str
    kind: str
    table: Script
    product: Script
    peer_name: str
    peer: Script
    goal: Goal
    is_cold: bool = False
    # The columns by which the two tables must agree.
    compared: str = "*"

    def prepare(self, file: File) -> str:
        return f"DROP TABLE IF EXISTS loaded, customers; {self.table(file)}"

    def contender(self, name: str, script: Script, file: File, part: File) -> Sql:
        rows = f"(SELECT {self.compared} FROM loaded WHERE id BETWEEN 1 AND {part.rows})"
        count = f"SELECT count(*) = {file.rows} FROM loaded WHERE id > 0"
        answer = f"SELECT ({count}), * FROM ({data.digest(rows)}) d"
        return Sql(name, script(file), amount=file.rows, answer=answer)

    def run(self, bench: Bench, *others: Contender) -> None:
        """`others` are further peers, which read the whole file and have no target."""
        whole, part = files(bench, self.kind)
        product = Timing(self.contender("gpuxml", self.product, whole, part))
        peer = Timing(self.contender(self.peer_name, self.peer, part, part))
        if not self.is_cold:
            bench.fill_kernel_cache()
        while bench.wants_more(product) and not (self.is_cold and product.runs):
            run_fresh(bench, product, self.prepare(whole), self.is_cold)
        while bench.wants_more(peer):
            run_fresh(bench, peer, self.prepare(part))
        check_answers(product, peer)
        bench.record(bench.judge(self.title, product, peer, self.goal, "rows"))
        for other in others:
            other.answer = product.contender.answer
            timing = Timing(other)
            run_fresh(bench, timing, f"DROP TABLE loaded; CREATE TABLE loaded ({data.SALES})")
            check_answers(product, timing)
            bench.record(bench.judge(self.title, product, timing, None, "rows"))
