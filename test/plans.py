"""Holds a plan node against the plan that PostgreSQL makes without it."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from conftest import SEED, connect


def plan_of(db, query, parameters=None, options="COSTS OFF"):
    return "\n".join(line for (line,) in db.execute(f"EXPLAIN ({options}) {query}", parameters))


@dataclass
class Node:
    name: str
    setting: str

    def both_ways(self, db, action):
        """The action's result, which must be the same with the node and without."""
        results = []
        for value in ("off", "on"):
            db.execute(f"SET {self.setting} = {value}")
            results.append(action())
        assert results[1] == results[0]
        return results[0]

    def check(self, db, query, *, used=True):
        """Checks a query's rows, and whether the node makes them."""
        rows = self.both_ways(db, lambda: db.execute(query, prepare=False).fetchall())
        assert (self.name in plan_of(db, query)) == used, plan_of(db, query)
        assert rows
        return rows

    def check_cursor(self, db, kind, query, moves=200):
        """Fetches to and fro at random, and past both ends."""

        def wander():
            rng = random.Random(SEED)
            steps = ["NEXT", "PRIOR", "FIRST", "RELATIVE 0", "BACKWARD 3", "FORWARD 4"] * 2
            steps += ["FORWARD 300", "BACKWARD 200", "ABSOLUTE 77"]
            steps = rng.choices(steps, k=moves) + rng.choices([*steps, "LAST", "ALL"], k=moves // 4)
            with db.transaction():
                db.execute(f"DECLARE wanderer {kind} FOR {query}")
                found = [db.execute(f"FETCH {step} wanderer").fetchall() for step in steps]
                db.execute("CLOSE wanderer")
            return found

        assert any(self.both_ways(db, wander))
        assert self.name in plan_of(db, f"DECLARE wanderer {kind} FOR {query}")


def after_concurrent(db, change, query):
    """Runs a query that has to wait for a change, and so rechecks the rows that it changed."""
    with connect(dbname=db.info.dbname) as other, ThreadPoolExecutor(1) as pool:
        with other.transaction():
            other.execute(change)
            rows = pool.submit(lambda: db.execute(query, prepare=False).fetchall())
            is_blocked = f"SELECT pg_blocking_pids({db.info.backend_pid}) <> '{{}}'"
            while other.execute(is_blocked).fetchone() == (False,):
                assert not rows.done(), rows.result()
                time.sleep(0.01)
        return rows.result()
