"""Plain versions of the diagonal computations, which share nothing with the kernels."""

import re
from dataclasses import dataclass
from functools import cache

from conftest import ROOT


def schedules(db):
    """Sets each way of scheduling in turn, in long launches and in very short ones."""
    for schedule in ("work_item", "work_group", "spread", "auto"):
        for batch_size in (0, 1024):
            db.execute(f"SET gpuxml.diagonal_schedule = {schedule}")
            db.execute(f"SET gpuxml.batch_size = {batch_size}")
            yield schedule, batch_size


@cache
def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a):
        corner, row[0] = row[0], i + 1
        for j, y in enumerate(b):
            corner, row[j + 1] = row[j + 1], min(corner + (x != y), row[j] + 1, row[j + 1] + 1)
    return row[-1]


@cache
def blosum62():
    """The extension's own table. The benchmark holds it against parasail's."""
    source = (ROOT / "src/diagonal/blosum62.h").read_text()
    residues = re.search(r'"([A-Z*]{24})"', source)[1]
    rows = [row.split(",") for row in re.findall(r"\{([-\d, ]+)\}", source)]
    return {(a, b): int(rows[i][j]) for i, a in enumerate(residues) for j, b in enumerate(residues)}


@dataclass(frozen=True)
class Scoring:
    match: int | None = 2
    mismatch: int | None = -1
    gap_open: int = 2
    gap_extend: int = 1
    matrix: str | None = None

    def pair(self, a, b):
        if not self.matrix:
            return self.match if a == b else self.mismatch
        table = blosum62()
        return table[tuple(c if (c, c) in table else "X" for c in (a.upper(), b.upper()))]


@cache
def smith_waterman(query, target, scoring):
    """The score and its ends: the first in the target, and then the first in the query."""
    best = (0, None, None)
    scores = [0] * (len(query) + 1)
    deletions = scores[:]
    pairs = {b: [scoring.pair(a, b) for a in query] for b in set(target)}
    for j, b in enumerate(target, 1):
        corner = insertion = 0
        for i, pair in enumerate(pairs[b], 1):
            deletions[i] = max(deletions[i] - scoring.gap_extend, scores[i] - scoring.gap_open)
            insertion = max(insertion - scoring.gap_extend, scores[i - 1] - scoring.gap_open)
            corner, scores[i] = scores[i], max(0, corner + pair, deletions[i], insertion)
            if scores[i] > best[0]:
                best = (scores[i], i, j)
    return best


def rescore(query, target, scoring, query_start, target_start, cigar):
    """The score and the ends of the alignment that a cigar spells."""
    assert re.fullmatch(r"([1-9]\d*[MID])+", cigar)
    score, i, j = 0, query_start - 1, target_start - 1
    for digits, step in re.findall(r"(\d+)(.)", cigar):
        length = int(digits)
        if step == "M":
            score += sum(scoring.pair(query[i + k], target[j + k]) for k in range(length))
        else:
            score -= scoring.gap_open + (length - 1) * scoring.gap_extend
        i += length * (step != "D")
        j += length * (step != "I")
    return score, i, j


@cache
def derives(rules, words):
    """Earley's method, on the grammar as written: pairs of a head and a body. Words are quoted."""
    nullable = set()
    for _ in rules:
        nullable |= {head for head, body in rules if nullable.issuperset(body)}
    start = rules[0][0]
    todo = [(head, body, 0) for head, body in rules if head == start]
    waiting = []
    for at, word in enumerate([*words, None]):
        waiting.append({})
        seen = set()
        while todo:
            head, rest, origin = item = todo.pop()
            if item in seen:
                continue
            seen.add(item)
            if not rest:
                todo += waiting[origin].get(head, [])
                continue
            waiting[at].setdefault(rest[0], []).append((head, rest[1:], origin))
            todo += [(name, body, at) for name, body in rules if name == rest[0]]
            if rest[0] in nullable:
                todo.append((head, rest[1:], origin))
        todo = list(waiting[at].get(f"'{word}'", []))
    return (start, (), 0) in seen


def thomas(lower, diagonal, upper, rhs):
    diagonal, x = list(diagonal), list(rhs)
    for i in range(1, len(x)):
        factor = lower[i] / diagonal[i - 1]
        diagonal[i] -= factor * upper[i - 1]
        x[i] -= factor * x[i - 1]
    x[-1] /= diagonal[-1]
    for i in reversed(range(len(x) - 1)):
        x[i] = (x[i] - upper[i] * x[i + 1]) / diagonal[i]
    return x
