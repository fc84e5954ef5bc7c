"""K1 to K3: many keywords against many texts."""

from bench import data
from bench.contenders import Program, Sql
from bench.framework import Bench, Goal, target

MATRIX_TEXTS = 65_000


def array(words: list[str]) -> str:
    return data.literal("{" + ",".join(f'"{word}"' for word in words) + "}") + "::text[]"


def count_where(table: data.Table, condition: str) -> str:
    return f"SELECT count(*) FROM {table.name} WHERE {condition}"


@target("K1")
def few_keywords(bench: Bench) -> None:
    whole = data.table(bench, "texts")
    part = data.table(bench, "texts", bench.sampled(whole.rows))
    words = data.keywords(bench, 100)
    found = f"gpu_contains({array(words)}, body)"
    bench.compare(
        "WHERE gpu_contains, 100 keywords",
        Sql(
            "gpuxml",
            count_where(whole, found),
            amount=whole.rows,
            answer=count_where(whole, f"{found} AND id <= {part.rows}"),
        ),
        Sql(
            "LIKE ANY",
            count_where(part, f"body LIKE ANY ({array([f'%{word}%' for word in words])})"),
            amount=part.rows,
        ),
        goal=Goal(gpu=150, cpu=70),
        unit="texts",
    )


@target("K2")
def many_keywords(bench: Bench) -> None:
    texts = data.table(bench, "texts")
    count = 10_000
    command = [
        bench.program("hyperscan"),
        data.file(bench, "keywords.txt", count).path,
        data.file(bench, "texts.tsv").path,
    ]
    found = f"gpu_contains({array(data.keywords(bench, count))}, body)"
    bench.compare(
        "WHERE gpu_contains, 10,000 keywords",
        Sql("gpuxml", count_where(texts, found)),
        (Program("Hyperscan in memory, all pairs", [*command, "all"]), Goal(gpu=3.5, cpu=1)),
        Program("Hyperscan in memory, first match", [*command, "first"]),
    )


@target("K3")
def matrix(bench: Bench) -> None:
    texts = data.table(bench, "texts", bench.scaled(MATRIX_TEXTS))
    words = array(data.keywords(bench, 100))
    docs = f"SELECT array_agg(body) AS docs FROM {texts.name}"
    bench.compare(
        f"gpu_contains_matrix, {texts.rows:,} texts by 100 keywords",
        Sql(
            "gpuxml",
            f"SELECT cardinality(gpu_contains_matrix({words}, docs))",
            arguments=docs,
            answer=(
                "SELECT count(*) FILTER (WHERE found) "
                f"FROM (SELECT unnest(gpu_contains_matrix({words}, ({docs}))) AS found) cells"
            ),
        ),
        Sql(
            "strpos cross join",
            f"SELECT count(*) FROM {texts.name}, unnest({words}) word WHERE strpos(body, word) > 0",
        ),
        goal=Goal(gpu=50, cpu=20),
    )
