"""M1: at ten times the input, memory stays flat and time grows in proportion."""

from bench import data, memory
from bench.contenders import Connection, Sql
from bench.framework import Bench, Timing, check_answers, target
from bench.results import Result
from bench.workloads.delimited import load
from bench.workloads.xml import ORDERS, create

LIMIT_MB = 512  # plus four times the largest record, which for orders is nothing
FLAT_MB = 32


def measure(bench: Bench, db: Connection, title: str, tiny: Sql, whole: Sql, limit: int) -> Result:
    """How far the backend's memory grows in a whole load, beyond what a tiny one leaves."""
    bench.run(first := Timing(tiny), db)
    with memory.sampled(db.info.backend_pid) as samples:
        bench.run(timing := Timing(whole), db)
    check_answers(timing, first)
    result = bench.judge(title, timing, None, None, "bytes")
    if samples:
        result.peak_mb = max(samples) - samples[0]
        result.goal, result.met = f"under {limit} MB", result.peak_mb < limit
        result.notes.append(f"the peak is beyond {samples[0]:.0f} MB held after a tiny load")
    return result


@target("M1")
def growth(bench: Bench) -> None:
    rows = bench.scaled(data.ROWS[ORDERS.kind] / 2)
    tiny, small, large = (data.file(bench, ORDERS.kind, n) for n in (1, rows, 10 * rows))
    create(bench, ORDERS.columns, "UNLOGGED")
    with bench.connect() as db:  # building kernels takes memory that is the driver's own
        bench.run(warm_up := Timing(ORDERS.load(small, tiny)), db)

    def load_of(file: data.File, limit: int) -> Result:
        title = f"load {file.size / 1e6:,.0f} MB"
        with bench.connect(warm_up.last_run["device_type"]) as db:
            return measure(
                bench, db, title, ORDERS.load(tiny, tiny), ORDERS.load(file, tiny), limit
            )

    bench.record(once := load_of(small, LIMIT_MB))
    tenfold = load_of(large, min(LIMIT_MB, round((once.peak_mb or 0) + FLAT_MB)))
    tenfold.notes.append(f"{tenfold.seconds / once.seconds:.1f} times the time")
    bench.record(tenfold)
    large.path.unlink()
    bench.execute("DROP TABLE loaded")


@target("M1")
def little_device_memory(bench: Bench) -> None:
    tiny, whole = data.file(bench, "wide.tsv", 100), data.file(bench, "wide.tsv")
    create(bench, data.WIDE, "UNLOGGED")
    with bench.connect() as db:
        db.execute("SET gpuxml.max_device_memory = '256MB'")
        title = "load wide.tsv in 256 MB of device memory"
        bench.record(measure(bench, db, title, load(tiny, tiny), load(whole, tiny), LIMIT_MB))
    bench.execute("DROP TABLE loaded")
