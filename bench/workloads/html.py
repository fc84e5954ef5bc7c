"""H1 and H2: the text of stored HTML, and replacing keywords in it."""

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


@target("H2")
def replacing(bench: Bench) -> None:
    whole = data.table(bench, "posts")
    part = data.table(bench, "posts", bench.sampled(whole.rows))
    keywords = data.keywords(bench, 100)
    search = data.literal("{" + ",".join(keywords) + "}")
    nested = "body"
    for keyword in keywords:
        nested = f"replace({nested}, {data.literal(keyword)}, '#')"
    for options in ["{}", '{"html": true}']:
        call = f"gpu_replace_many(docs, {search}, array_fill('#'::text, '{{100}}'), '{options}')"
        bench.compare(
            f"gpu_replace_many of 100 keywords in posts, options {options}",
            Sql(
                "gpuxml",
                f"SELECT cardinality({call})",
                arguments=f"SELECT array_agg(body) AS docs FROM {whole.name}",
                amount=whole.rows,
            ),
            Sql(
                "nested replace",
                f"SELECT sum(octet_length({nested})) FROM (SELECT unnest(docs) AS body) t",
                arguments=f"SELECT array_agg(body) AS docs FROM {part.name}",
                amount=part.rows,
            ),
            unit="posts",
            same_answer=False,
        )
