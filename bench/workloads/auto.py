"""auto: its choice against each device and against core, with every run in a new backend."""

from collections.abc import Callable

from bench import data, results
from bench.contenders import Sql
from bench.framework import Bench, Goal, Timing, check_answers, target
from bench.workloads.xml import ORDERS, create, filling

# Input bytes. The two largest follow the scale.
SIZES = (1e2, 1e4, 1e6, 1e7, 1e8, 1e9)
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


def in_new_backends(bench: Bench, contender: Sql, device: str) -> Timing:
    timing = Timing(contender)
    while not timing.runs or (bench.wants_more(timing) and sum(timing.runs) < bench.patience / 10):
        with bench.connect(device) as db:
            bench.run(timing, db)
    return timing


def compare_sizes(bench: Bench, family: Family, largest: float) -> None:
    devices = [kind for (kind,) in bench.execute("SELECT DISTINCT type FROM gpuxml_devices()")]
    create(bench, ORDERS.columns, "UNLOGGED")
    for device in devices:  # fills the kernel cache
        in_new_backends(bench, family(bench, LARGEST_FOR_CORE, 1)[0], device)

    for size in SIZES:
        if size > largest:
            break
        size *= bench.scale if size in SIZES[-2:] else 1
        product, core = family(bench, size, min(size, LARGEST_FOR_CORE))
        in_new_backends(bench, product, "host")  # the first read of new data is slower
        auto, peer = in_new_backends(bench, product, "auto"), in_new_backends(bench, core, "host")
        forced = {device: in_new_backends(bench, product, device) for device in devices}
        check_answers(auto, peer, *forced.values())

        result = bench.judge(f"{product.name}, {size:,.0f} bytes", auto, peer, Goal())
        best = min(timing.seconds for timing in forced.values())
        allowed = min(result.peer_seconds or 0, best * NEAR_BEST) + NOISE_SECONDS
        result.goal, result.met = f"under {results.duration(allowed)}", auto.seconds <= allowed
        times = (f"{name} {results.duration(each.seconds)}" for name, each in forced.items())
        result.notes.append(", ".join(times))
        bench.record(result)


@target("auto")
def auto_xml(bench: Bench) -> None:
    compare_sizes(bench, xml, 1e9)


@target("auto")
def auto_tsv(bench: Bench) -> None:
    compare_sizes(bench, tsv, 1e9)


@target("auto")
def auto_keywords(bench: Bench) -> None:
    compare_sizes(bench, keywords, 1e8)
