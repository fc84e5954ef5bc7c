"""auto: a new backend against core, and against each device in a backend that has used it."""

from collections.abc import Callable
from contextlib import ExitStack

from bench import data, results
from bench.contenders import Connection, Sql
from bench.framework import Bench, Goal, Timing, check_answers, target
from bench.workloads.xml import ORDERS, create, filling

# Input bytes. The two largest follow the scale.
SIZES = (1e2, 1e4, 1e6, 1e7, 1e8, 1e9)
SMALLEST_FOR_DEVICES = 1e7
LARGEST_FOR_CORE = 1e6
NOISE_SECONDS = 0.005
NEAR_BEST = 1.2

# Given the bytes for the product and for core, gives the two statements.
Family = Callable[[Bench, float, float], tuple[Sql, Sql]]


def rows(size: float, row_bytes: int) -> int:
    return max(1, round(size / row_bytes))


def xml(bench: Bench, size: float, core_size: float) -> tuple[Sql, Sql]:
    whole, part = (data.file(bench, "orders.xml", rows(n, 221)) for n in (size, core_size))
    return ORDERS.load(whole, part), ORDERS.insert(part)


def tsv(bench: Bench, size: float, core_size: float) -> tuple[Sql, Sql]:
    whole, part = (data.file(bench, "orders.tsv", rows(n, 120)) for n in (size, core_size))
    load = f"SELECT rows_loaded FROM gpu_tsv_load('loaded', {whole.source})"
    return (
        filling("gpu_tsv_load", load, whole, part),
        filling("COPY", f"COPY loaded FROM {part.literal}", part, part),
    )


def keywords(bench: Bench, size: float, core_size: float) -> tuple[Sql, Sql]:
    whole, part = (data.table(bench, "texts", rows(n, 135)) for n in (size, core_size))
    words = data.keywords(bench, 100)
    contains = f"gpu_contains('{{{','.join(words)}}}', body)"
    like = f"body LIKE ANY ('{{{','.join(f'%{word}%' for word in words)}}}')"
    count = "SELECT count(*), sum(id) FROM {} WHERE {}".format
    answer = count(part.name, contains)
    return (
        Sql("gpu_contains", count(whole.name, contains), amount=whole.rows, answer=answer),
        Sql("LIKE ANY", count(part.name, like), amount=part.rows),
    )


def wants_more(bench: Bench, timing: Timing) -> bool:
    """There are many sizes and devices, so each gets a tenth of the patience."""
    return not timing.runs or (bench.wants_more(timing) and sum(timing.runs) < bench.patience / 10)


def in_new_backends(bench: Bench, contender: Sql, device: str) -> Timing:
    timing = Timing(contender)
    while wants_more(bench, timing):
        with bench.connect(device) as db:
            bench.run(timing, db)
    return timing


def in_warm_backend(bench: Bench, contender: Sql, db: Connection) -> Timing:
    bench.run(first := Timing(contender), db)
    timing = Timing(contender, answer=first.answer)
    while wants_more(bench, timing):
        bench.run(timing, db)
    return timing


def compare_size(bench: Bench, family: Family, size: float, warm: dict[str, Connection]) -> None:
    product, core = family(bench, size, min(size, LARGEST_FOR_CORE))
    forced = {device: in_warm_backend(bench, product, db) for device, db in warm.items()}
    auto, peer = in_new_backends(bench, product, "auto"), in_new_backends(bench, core, "host")
    check_answers(auto, peer, *forced.values())

    result = bench.judge(f"{product.name}, {size:,.0f} bytes", auto, peer, Goal())
    allowed = result.peer_seconds or 0
    if size >= SMALLEST_FOR_DEVICES:
        allowed = min(allowed, NEAR_BEST * min(timing.seconds for timing in forced.values()))
    allowed += NOISE_SECONDS
    result.goal, result.met = f"under {results.duration(allowed)}", auto.seconds <= allowed
    times = (f"{name} {results.duration(each.seconds)}" for name, each in forced.items())
    result.notes.append(f"in warm backends: {', '.join(times)}")
    bench.record(result)


def compare_sizes(bench: Bench, family: Family, largest: float) -> None:
    create(bench, ORDERS.columns, "UNLOGGED")
    bench.fill_kernel_cache()
    with ExitStack() as stack:
        devices = ("auto", "host", "gpu" if bench.has_gpu else "cpu")
        warm = {device: stack.enter_context(bench.connect(device)) for device in devices}
        for size in SIZES:
            if size <= largest:
                compare_size(bench, family, size * (bench.scale if size in SIZES[-2:] else 1), warm)


@target("auto")
def auto_xml(bench: Bench) -> None:
    compare_sizes(bench, xml, 1e9)


@target("auto")
def auto_tsv(bench: Bench) -> None:
    compare_sizes(bench, tsv, 1e9)


@target("auto")
def auto_keywords(bench: Bench) -> None:
    compare_sizes(bench, keywords, 1e8)
