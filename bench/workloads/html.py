"""H1: the text of stored HTML."""

from bench import data
from bench.contenders import Sql
from bench.framework import Bench, Goal, target


@target("H1")
def posts(bench: Bench) -> None:
    whole = data.table(bench, "posts")
    part = data.table(bench, "posts", bench.sampled(whole.rows))
    bench.compare(
        "gpu_html_text_many of posts",
        Sql(
            "gpuxml",
            "SELECT cardinality(gpu_html_text_many(docs))",
            arguments=f"SELECT array_agg(body) AS docs FROM {whole.name}",
            amount=whole.rows,
            answer=(
                "SELECT sum(hashtext(t)) "
                f"FROM unnest((SELECT gpu_html_text_many(array_agg(body)) FROM {whole.name})) t"
            ),
        ),
        Sql(
            "regexp_replace",
            "SELECT sum(octet_length(regexp_replace(body, '<[^>]*>', '', 'g'))) "
            "FROM (SELECT unnest(docs) AS body) t",
            arguments=f"SELECT array_agg(body) AS docs FROM {part.name}",
            amount=part.rows,
        ),
        goal=Goal(gpu=25, cpu=8),
        unit="posts",
        same_answer=False,
    )
