"""I1 and I2: a file that nobody has described."""

from bench import everyday
from bench.contenders import Sql
from bench.framework import Bench, Goal, Rate, target
from bench.workloads.everyday_tables import SALES_XML
from bench.workloads.xml import create

TOTALS = "SELECT count(*), sum(id), sum(customer), sum(total), max(placed), max(note) FROM {}"


@target("I1")
def import_sales(bench: Bench) -> None:
    file, _ = everyday.files(bench, "sales.xml")
    create(bench, SALES_XML.columns)
    known = SALES_XML.load(file, file)
    known.answer = TOTALS.format("loaded")
    unknown = Sql(
        "gpu_import",
        f"""SELECT rows_loaded FROM gpu_import({file.source}, '{{"table": "imported"}}')""",
        amount=file.size,
        before="DROP TABLE IF EXISTS imported",
        answer=TOTALS.format("imported"),
    )
    bench.compare("import sales.xml", unknown, known, goal=Goal(1 / 1.5, 1 / 2.2), unit="bytes")


@target("I2")
def survey_sales(bench: Bench) -> None:
    file, _ = everyday.files(bench, "sales.xml")
    paths = "SELECT string_agg(concat_ws(' ', path, occurrences, type), ', ' ORDER BY path)"
    survey = Sql("gpu_survey", f"{paths} FROM gpu_survey({file.source})", amount=file.size)
    bench.compare("survey sales.xml", survey, goal=Goal(Rate(8e9)), unit="bytes", same_answer=False)
