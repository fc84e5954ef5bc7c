"""The things that a benchmark can time."""

import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]


@dataclass
class Contender:
    name: str
    _: KW_ONLY
    # Rows, bytes or cells in one run. Rates are compared, so a slow peer can run on a sample.
    amount: float = 1
    # SQL that runs off the clock before each run, such as a TRUNCATE.
    before: str = ""
    # A query whose rows stand for the result, in place of what the run itself gave.
    answer: str = ""

    def run(self, db: Connection) -> tuple[float, str]:
        """One run: its seconds and its result."""
        raise NotImplementedError


def as_text(rows: Sequence[Sequence[object]]) -> str:
    """Rows as a Program would print them."""
    return " ".join(str(value) for row in rows for value in row)


@dataclass
class Sql(Contender):
    statement: str
    _: KW_ONLY
    # A query of one row, run off the clock, whose columns the statement may name. The statement
    # must then be a SELECT of one row.
    arguments: str = ""

    def run(self, db: Connection) -> tuple[float, str]:
        if self.arguments:
            # OFFSET 0 keeps the planner from moving work across the two readings of the clock.
            [(seconds, *values)] = db.execute(
                f"""SELECT extract(epoch FROM clock_timestamp() - started)::float8, result.*
                    FROM (SELECT *, clock_timestamp() AS started
                          FROM (SELECT * FROM ({self.arguments}) a OFFSET 0) a OFFSET 0) arguments,
                         LATERAL (SELECT * FROM ({self.statement}) r OFFSET 0) result"""
            )
            return seconds, as_text([values])
        start = time.perf_counter()
        cursor = db.execute(self.statement)
        seconds = time.perf_counter() - start
        return seconds, as_text(cursor.fetchall() if cursor.description else [])


@dataclass
class Program(Contender):
    """A command that prints the seconds that its work took, a blank, and its result."""

    command: Sequence[object]

    def run(self, db: Connection) -> tuple[float, str]:
        output = subprocess.check_output([str(word) for word in self.command], text=True)
        seconds, *values = output.split()
        return float(seconds), as_text([values])


@dataclass
class Function(Contender):
    """Python that drives the server itself, over several connections for instance."""

    function: Callable[[], object]

    def run(self, db: Connection) -> tuple[float, str]:
        start = time.perf_counter()
        result = self.function()
        return time.perf_counter() - start, str(result)
