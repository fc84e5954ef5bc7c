"""J1 and J2: joins on text."""

import importlib
import random
import time
from dataclasses import dataclass
from string import ascii_lowercase

from bench import data
from bench.contenders import Connection, Contender, Sql
from bench.framework import Bench, Goal, target
from bench.workloads.diagonal import PROSE, keep_texts, letters

KEYWORDS = 200_000
KEYWORDS_IN_USE = 10_000
NAMES = 100_000
NAME_LETTERS = PROSE.strip()
DISTANCE = 2

# RapidFuzz returns a whole matrix, so it gets as many queries at once as fill this many bytes.
MATRIX_BYTES = 250_000_000


@target("J1")
def matches(bench: Bench) -> None:
    """The texts' vocabulary is small, so most of the keywords are not from it."""
    rng = random.Random(bench.seed)
    texts = data.table(bench, "texts")
    words = data.keywords(bench, KEYWORDS_IN_USE)
    words += [
        letters(rng, ascii_lowercase, rng.randint(6, 12)) for _ in range(KEYWORDS - len(words))
    ]
    keywords = keep_texts(bench, "keywords", words)
    arguments = f"(({keywords}), body)"
    bench.compare(
        f"gpu_matches, {KEYWORDS:,} keywords",
        Sql("gpuxml", f"SELECT count((gpu_matches{arguments})[1]) FROM {texts.name}"),
        Sql("gpu_contains", f"SELECT count(*) FROM {texts.name} WHERE gpu_contains{arguments}"),
        goal=Goal(gpu=0.5, cpu=0.5),
    )


@dataclass
class RapidFuzz(Contender):
    """Only cdist is on the clock, and not the search for the pairs in its matrix."""

    queries: list[str]
    targets: list[str]

    def run(self, db: Connection) -> tuple[float, str]:
        numpy, rapidfuzz = map(importlib.import_module, ("numpy", "rapidfuzz"))
        step = max(1, MATRIX_BYTES // len(self.targets))
        seconds, pairs, digest = 0.0, 0, 0
        for first in range(0, len(self.queries), step):
            start = time.perf_counter()
            matrix = rapidfuzz.process.cdist(
                self.queries[first : first + step],
                self.targets,
                scorer=rapidfuzz.distance.Levenshtein.distance,
                score_cutoff=DISTANCE,
                dtype=numpy.uint8,
                workers=-1,
            )
            seconds += time.perf_counter() - start
            rows, columns = numpy.divmod(numpy.flatnonzero(matrix <= DISTANCE), len(self.targets))
            pairs += len(rows)
            digest += int(((first + rows + 1) * (matrix[rows, columns] + 1) + columns + 1).sum())
        return seconds, f"{pairs} {digest}"


def mistyped(rng: random.Random, name: str) -> str:
    for _ in range(rng.randint(0, DISTANCE + 1)):
        at = rng.randrange(len(name))
        name = name[:at] + letters(rng, NAME_LETTERS, rng.randrange(2)) + name[at + 1 :]
    return name


@target("J2")
def similar(bench: Bench) -> None:
    """Half of the queries are targets with up to three typing errors."""
    rng = random.Random(bench.seed)
    count = bench.scaled(NAMES)
    names = [letters(rng, NAME_LETTERS, rng.randint(8, 30)) for _ in range(2 * count)]
    targets = names[:count]
    queries = [rng.choice([name, mistyped(rng, rng.choice(targets))]) for name in names[count:]]
    part = queries[: bench.sampled(count)]
    arrays = (
        f"SELECT ({keep_texts(bench, 'queries', queries)}) AS queries, "
        f"({keep_texts(bench, 'targets', targets)}) AS targets"
    )
    rows = f"""gpu_similar(queries, targets, '{{"max_distance": {DISTANCE}}}')"""
    digest = "count(*), sum(query_no * (distance + 1) + target_no)"
    bench.compare(
        f"gpu_similar, {count:,} by {count:,} names, within {DISTANCE}",
        Sql(
            "gpuxml",
            f"SELECT {digest} FROM {rows}",
            arguments=arrays,
            amount=count * count,
            answer=f"SELECT {digest} FROM ({arrays}) a, {rows} WHERE query_no <= {len(part)}",
        ),
        RapidFuzz("RapidFuzz", part, targets, amount=len(part) * count),
        goal=Goal(gpu=20, cpu=1),
        unit="pairs",
    )
