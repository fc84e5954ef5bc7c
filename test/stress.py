"""Many connections load, scan, and are cancelled and terminated, on the server that PGHOST names.

The server must run on this machine.
It fails on a crash, a hang, a wrong or lost row, a slow cancel, or memory that grows.
"""

import argparse
import os
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psycopg
from driver.statements import STATEMENTS, STORED, setup_inputs, setup_stored

sys.path.append(str(Path(__file__).parents[1]))
from bench.memory import private_mb

SCHEMA = f"gpuxml_stress_{os.getpid()}"
HANG_SECONDS = 180
CANCEL_SECONDS = 1
GROWTH_MB = 32
AUDIT_SECONDS = 5
FIRST_CALL_SECONDS = 0.3  # in which a backend starts its driver and loads programs
INTERRUPTED = 0.3  # of the statements
ON_OTHER_DEVICES = 0.2

# Every load brings the same rows, and adds a line to the ledger in its transaction.
DIGESTS = {
    name: f"SELECT count(*), sum(hashtext(r::text)) FROM ({statement}) r"
    for name, statement in (STATEMENTS | STORED).items()
}
LOADS = [name for name in DIGESTS if name.endswith("_load")]
CONTENTS = "SELECT count(*), coalesce(sum(hashtext(r::text)), 0) FROM {} r"
LOADED = CONTENTS.format("loaded")
LEDGER = "SELECT coalesce(sum(rows), 0), coalesce(sum(digest), 0) FROM ledger"

# However many upserts or logged loads commit, these tables hold their rows once.
FILLED_ONCE = ["keyed", "logged"]
TRUNCATE = "TRUNCATE ledger, loaded, keyed, logged, log"
CHECK_INDEXES = """SELECT bt_index_check(indexrelid, true) FROM pg_index
                   WHERE indrelid IN ('loaded'::regclass, 'keyed'::regclass)"""


def connect(device):
    db = psycopg.connect(autocommit=True, prepare_threshold=None, client_encoding="UTF8")
    db.execute(f"SET search_path = {SCHEMA}, public; SET jit = off")
    db.execute("SELECT set_config('gpuxml.device', %s, false)", [device])
    return db


class Stress:
    """What the workers share."""

    def __init__(self, options):
        self.options = options
        self.admin = connect("host")  # a crash anywhere ends this connection too
        self.problems, self.cancel_seconds, self.growth_mb = [], [], []
        self.counts = Counter()
        self.answers, self.ledger_lines, self.when_filled = {}, {}, {}
        self.deadline = 0

    def prepare(self, folder):
        """Takes the right answers from the host device, and fills the kernel cache."""
        self.admin.execute(setup_inputs(self.options.rows, kind=""))
        self.admin.execute(setup_stored(self.options.rows, folder))
        self.admin.execute("CREATE TABLE ledger (rows bigint, digest bigint)")
        with connect(self.options.device) as db:
            for name, digest in DIGESTS.items():
                self.answers[name] = self.admin.execute(digest).fetchone()
                self.ledger_lines[name] = self.admin.execute(LOADED).fetchone()
                for table in FILLED_ONCE:
                    if (found := self.admin.execute(CONTENTS.format(table)).fetchone())[0]:
                        self.when_filled[table] = found
                self.admin.execute(TRUNCATE)
                if db.execute(digest).fetchone() != self.answers[name]:
                    self.problems.append(f"{name} differs between devices")
                self.admin.execute(TRUNCATE)
            print("Device:", *db.execute("SELECT device FROM gpuxml_last_run()").fetchone())

    def audit(self, db):
        with db.transaction():
            db.execute(f"SET LOCAL lock_timeout = '{HANG_SECONDS}s'; LOCK ledger, loaded")
            found, expected = db.execute(LOADED).fetchone(), db.execute(LEDGER).fetchone()
            for table in FILLED_ONCE:
                held = db.execute(CONTENTS.format(table)).fetchone()
                if held not in ((0, 0), self.when_filled[table]):
                    self.problems.append(f"{table} holds {held}, not {self.when_filled[table]}")
            db.execute(CHECK_INDEXES)
            db.execute(TRUNCATE)
        self.counts["rows audited"] += found[0]
        if found != expected:
            self.problems.append(
                f"the table holds {found}, but committed loads add up to {expected}"
            )


class Worker(threading.Thread):
    """One connection. A quarter of the workers are terminated too, and then connect again."""

    def __init__(self, stress, number):
        super().__init__(daemon=True)
        self.stress, self.mortal = stress, number % 4 == 3
        self.random = random.Random(f"{stress.options.seed} {number}")
        self.progress_at = time.monotonic()
        self.reconnect()

    def reconnect(self):
        self.db = connect(self.stress.options.device)
        self.pid = self.db.info.backend_pid
        self.seconds = {}  # of each statement that this backend has completed

    def execute(self, name):
        if name in LOADS:
            rows, digest = self.stress.ledger_lines[name]
            cursor = self.db.execute(
                f"INSERT INTO ledger VALUES ({rows}, {digest}); {DIGESTS[name]}"
            )
            cursor.nextset()
        else:
            cursor = self.db.execute(DIGESTS[name])
        if cursor.fetchone() != self.stress.answers[name]:
            self.stress.problems.append(f"{name} gave a wrong answer")
        self.stress.counts["loads" if name in LOADS else "scans"] += 1

    def execute_interrupted(self, name):
        terminate, sent = self.mortal and self.random.random() < 0.3, []

        def interrupt():
            function = "pg_terminate_backend" if terminate else "pg_cancel_backend"
            asked = time.monotonic()

            # PostgreSQL ignores a cancel that comes before it has read the statement.
            running = f"pg_stat_get_activity({self.pid}) WHERE state = 'active'"
            if self.stress.admin.execute(f"SELECT {function}(pid) FROM {running}").rowcount:
                sent.append(asked)

        timer = threading.Timer(
            self.random.uniform(0, self.seconds.get(name, FIRST_CALL_SECONDS)), interrupt
        )
        timer.start()
        try:
            self.execute(name)
        except psycopg.OperationalError as error:
            if not (terminate or isinstance(error, psycopg.errors.QueryCanceled)):
                raise
        ended = time.monotonic()
        timer.cancel()
        timer.join()
        if sent and terminate:
            self.stress.counts["terminations"] += 1
            self.db.close()
            self.reconnect()
        elif sent:
            self.stress.counts["cancels"] += 1
            self.stress.cancel_seconds.append(max(ended - sent[0], 0))
            try:  # the signal may still be on its way
                self.db.execute("SELECT")
            except psycopg.errors.QueryCanceled:
                pass

    def memory_mb(self):
        [(held,)] = self.db.execute("SELECT sum(held)::float8 / 2 ^ 20 FROM gpuxml_devices()")
        [(contexts,)] = self.db.execute(
            "SELECT sum(total_bytes)::float8 / 2 ^ 20 FROM pg_backend_memory_contexts"
        )
        return [held, contexts, private_mb(self.pid) or 0]

    def choose_statement(self):
        """Those that the backend has not run come sooner, since memory is measured after them."""
        untried = [name for name in DIGESTS if name not in self.seconds]
        is_hurried = untried and self.random.random() < 0.5
        return self.random.choice(untried if is_hurried else list(DIGESTS) + LOADS)

    def choose_device(self, name):
        """What a backend keeps between calls has to follow it. Under auto, a call may move too."""
        device = self.stress.options.device
        if name in self.seconds and self.random.random() < ON_OTHER_DEVICES and device != "host":
            device = self.random.choice(["host", "auto"])
        self.db.execute("SELECT set_config('gpuxml.device', %s, false)", [device])
        return device

    def work(self):
        baseline = None
        while time.monotonic() < self.stress.deadline:
            name = self.choose_statement()
            self.progress_at = time.monotonic()
            device = self.choose_device(name)

            if self.random.random() < INTERRUPTED:
                self.execute_interrupted(name)
                continue
            self.execute(name)
            if device == self.stress.options.device:
                self.seconds[name] = time.monotonic() - self.progress_at
            if baseline is None and not self.mortal and len(self.seconds) == len(DIGESTS):
                baseline = self.memory_mb()
        if baseline is not None:
            growth = (now - then for now, then in zip(self.memory_mb(), baseline, strict=True))
            self.stress.growth_mb.append(max(growth))

    def run(self):
        try:
            self.work()
        except Exception as error:
            self.stress.problems.append(f"backend {self.pid}: {error!r}")
        self.db.close()


def supervise(stress):
    workers = [Worker(stress, number) for number in range(stress.options.connections)]
    stress.deadline = time.monotonic() + stress.options.seconds
    for worker in workers:
        worker.start()
    with connect("host") as db:
        while running := [worker for worker in workers if worker.is_alive()]:
            running[0].join(AUDIT_SECONDS)
            stress.audit(db)
            for worker in running:
                if time.monotonic() - worker.progress_at > HANG_SECONDS:
                    stress.problems.append(f"backend {worker.pid} hangs")
            if stress.problems:
                stress.deadline = 0
                return
        stress.audit(db)


def judge(stress):
    print(", ".join(f"{count:,} {what}" for what, count in sorted(stress.counts.items())))
    if cancels := stress.cancel_seconds:
        print(f"Cancel: median {statistics.median(cancels):.3f} s, slowest {max(cancels):.3f} s")
    if growth := stress.growth_mb:
        print(f"Memory: grew by at most {max(growth):.1f} MB, in {len(growth)} backends")
    if not (cancels and growth):
        stress.problems.append("the run was too short to measure cancels and memory")
    elif max(cancels) > stress.options.cancel_seconds:
        stress.problems.append("a cancel was slow")
    elif max(growth) > GROWTH_MB:
        stress.problems.append("memory grew")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--connections", type=int, default=32)
    parser.add_argument("--rows", type=int, default=5000, help="records in each input")
    parser.add_argument("--device", help="gpuxml.device; by default a GPU, else the CPU device")
    parser.add_argument("--cancel-seconds", type=float, default=CANCEL_SECONDS)
    parser.add_argument("--seed", type=int, default=1)
    stress = Stress(parser.parse_args())

    stress.admin.execute(
        f"""CREATE EXTENSION IF NOT EXISTS gpuxml SCHEMA public; CREATE SCHEMA {SCHEMA};
            CREATE EXTENSION IF NOT EXISTS amcheck SCHEMA {SCHEMA}"""
    )
    if not stress.options.device:
        has_gpu = stress.admin.execute("SELECT FROM gpuxml_devices() WHERE type = 'gpu'").rowcount
        stress.options.device = "gpu" if has_gpu else "cpu"
    folder = Path(tempfile.mkdtemp(prefix="gpuxml-stress."))
    folder.chmod(0o755)
    try:
        stress.prepare(folder)
        supervise(stress)
        judge(stress)
    finally:
        print(*(f"FAILED: {problem}\n" for problem in stress.problems), sep="", end="")
        stress.admin.execute("SET lock_timeout = '60s'")
        stress.admin.execute(f"DROP SCHEMA {SCHEMA} CASCADE")
        stress.admin.execute(f'DROP SERVER IF EXISTS "{folder.name}"')
        shutil.rmtree(folder)
    return 1 if stress.problems else 0


if __name__ == "__main__":
    sys.exit(main())
