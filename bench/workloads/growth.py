"""M1: at ten times the input, memory stays flat and time grows in proportion."""

from bench import data, memory
from bench.framework import Bench, Timing, check_answers, target
from bench.results import Result
from bench.workloads.delimited import create, load
from bench.workloads.xml import ORDERS

LIMIT_MB = 512  # plus four times the largest record, which for orders is nothing
FLAT_MB = 32


@target("M1")
def growth(bench: Bench) -> None:
    rows = bench.scaled(data.ROWS[ORDERS.kind] / 2)
    tiny, small, large = (data.file(bench, ORDERS.kind, n) for n in (1, rows, 10 * rows))
    ORDERS.create(bench, "UNLOGGED")
    with bench.connect() as db:  # building kernels takes memory that is the driver's own
        bench.run(warm_up := Timing(ORDERS.load(small, tiny)), db)

    measured: list[Result] = []
    for file in (small, large):
        with bench.connect(warm_up.last_run["device_type"]) as db:
            bench.run(Timing(ORDERS.load(tiny, tiny)), db)
            with memory.sampled(db.info.backend_pid) as samples:
                bench.run(timing := Timing(ORDERS.load(file, tiny)), db)
        check_answers(timing, warm_up)
        result = bench.judge(f"load {file.size / 1e6:,.0f} MB", timing, None, None, "bytes")
        limit = LIMIT_MB
        if samples:
            result.peak_mb = max(samples) - samples[0]
            result.notes.append(f"the peak is beyond {samples[0]:.0f} MB held after one row")
        for earlier in measured:
            limit = min(limit, round((earlier.peak_mb or 0) + FLAT_MB))
            result.notes.append(f"{result.seconds / earlier.seconds:.1f} times the time")
        if result.peak_mb is not None:
            result.goal, result.met = f"under {limit} MB", result.peak_mb < limit
        measured.append(result)
        bench.record(result)
    large.path.unlink()
    bench.execute("DROP TABLE loaded")


@target("M1")
def little_device_memory(bench: Bench) -> None:
    tiny, whole = data.file(bench, "wide.tsv", 100), data.file(bench, "wide.tsv")
    create(bench, data.WIDE, "UNLOGGED")
    with bench.connect() as db:
        db.execute("SET gpuxml.max_device_memory = '256MB'")
        bench.run(warm_up := Timing(load(tiny, tiny)), db)
        with memory.sampled(db.info.backend_pid) as samples:
            bench.run(timing := Timing(load(whole, tiny)), db)
    check_answers(timing, warm_up)
    result = bench.judge("load wide.tsv in 256 MB of device memory", timing, None, None, "bytes")
    if samples:
        result.peak_mb = max(samples) - samples[0]
        result.goal, result.met = f"under {LIMIT_MB} MB", result.peak_mb < LIMIT_MB
    bench.record(result)
    bench.execute("DROP TABLE loaded")
