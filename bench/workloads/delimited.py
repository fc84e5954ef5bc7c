"""T1 and T2: loading TSV and CSV, against COPY."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import data
from bench.contenders import Function, Sql
from bench.data import File, literal
from bench.framework import Bench, Goal, target
from bench.workloads.xml import create, filling

STREAMS = 8


def load(file: File, checked: File) -> Sql:
    function = f"gpu_{file.path.suffix[1:]}_load"
    statement = f"SELECT rows_loaded FROM {function}('loaded', {file.source})"
    return filling(function, statement, file, checked)


def copy_statement(path: Path) -> str:
    return f"COPY loaded FROM {literal(path)} (FORMAT {'csv' if path.suffix == '.csv' else 'text'})"


def copy(file: File) -> Sql:
    return filling("COPY", copy_statement(file.path), file, file)


def split(file: File) -> list[Path]:
    """The file in equal pieces of whole lines. No workload has a line end inside a value."""
    paths = [file.path.with_name(f"piece{i}-{file.path.name}") for i in range(STREAMS)]
    with file.path.open("rb") as whole:
        for path in paths:
            path.write_bytes(whole.read(file.size // STREAMS + 1) + whole.readline())
            path.chmod(0o644)
    return paths


def copies_at_once(bench: Bench, file: File, pieces: list[Path]) -> Function:
    def run() -> None:
        with ThreadPoolExecutor(STREAMS) as pool:
            list(pool.map(bench.execute, map(copy_statement, pieces)))

    one = copy(file)
    return Function(
        f"{STREAMS} COPYs at once", run, amount=one.amount, before=one.before, answer=one.answer
    )


@target("T1")
def load_orders(bench: Bench) -> None:
    goals = {"": Goal(gpu=5.5, cpu=3.5), "UNLOGGED": Goal(gpu=11, cpu=4)}
    for kind in ("orders.tsv", "orders.csv"):
        file = data.file(bench, kind)
        pieces = split(file)
        for persistence, goal in goals.items():
            create(bench, data.ORDERS, persistence)
            bench.compare(
                f"load {kind}, {persistence.lower() or 'logged'}",
                load(file, file),
                copy(file),
                (copies_at_once(bench, file, pieces), Goal(gpu=1)),
                goal=goal,
                unit="bytes",
            )
        for path in pieces:
            path.unlink()


@target("T2")
def load_wide(bench: Bench) -> None:
    whole, part = data.file(bench, "wide.tsv"), data.sample(bench, "wide.tsv")
    create(bench, data.WIDE)
    goal = Goal(gpu=3.5, cpu=1.5)
    bench.compare("load wide.tsv", load(whole, part), copy(part), goal=goal, unit="bytes")
