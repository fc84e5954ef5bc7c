"""Q1 and Q2: a filtered aggregate over a file, as a foreign table."""

import importlib

from bench import data, everyday
from bench.contenders import Function, Sql
from bench.data import File
from bench.framework import Bench, Goal, target
from bench.workloads.everyday_tables import SALES_XML

QUERY = "SELECT count(*), sum(total) FROM {} WHERE customer = 7"
# The same, but over the rows that the sample has too, and over enough customers to find some.
ANSWER = "SELECT count(*), sum(total) FROM {} WHERE customer < 500 AND id <= {}"


def foreign_table(bench: Bench, name: str, wrapper: str, file: File, options: str) -> None:
    bench.execute(
        f"CREATE EXTENSION IF NOT EXISTS {wrapper} SCHEMA public",
        f"CREATE SERVER IF NOT EXISTS bench_{wrapper} FOREIGN DATA WRAPPER {wrapper}",
        f"DROP FOREIGN TABLE IF EXISTS {name}",
        f"CREATE FOREIGN TABLE {name} ({data.SALES}) SERVER bench_{wrapper} "
        f"OPTIONS (filename {file.literal}, {options})",
    )


def query(name: str, rows: str, file: File, part: File) -> Sql:
    return Sql(name, QUERY.format(rows), amount=file.size, answer=ANSWER.format(rows, part.rows))


def duckdb_query(file: File) -> Function:
    duckdb = importlib.import_module("duckdb")
    types = {column.split()[0]: column.split()[1] for column in data.SALES.split(", ")}
    rows = f"read_csv({file.literal}, header = false, columns = {types})"

    def run() -> str:
        return " ".join(map(str, duckdb.sql(QUERY.format(rows)).fetchall()[0]))

    return Function("DuckDB", run, amount=file.size)


@target("Q1")
def over_csv(bench: Bench) -> None:
    whole, part = everyday.files(bench, "sales.csv")
    foreign_table(bench, "ours", "gpuxml", whole, "format 'csv'")
    foreign_table(bench, "theirs", "file_fdw", part, "format 'csv'")
    product, peer = query("gpuxml", "ours", whole, part), query("file_fdw", "theirs", part, part)
    bench.compare("filter sales.csv", product, peer, goal=Goal(100, 8), unit="bytes")
    product.answer = ""
    bench.compare("filter sales.csv", product, duckdb_query(whole), goal=Goal(3), unit="bytes")


@target("Q2")
def over_xml(bench: Bench) -> None:
    whole, part = everyday.files(bench, "sales.xml")
    foreign_table(bench, "ours", "gpuxml", whole, f"format 'xml', row_path '{SALES_XML.row_path}'")
    rows = SALES_XML.xmltable(f"XMLPARSE(DOCUMENT pg_read_file({part.literal}))")
    product, peer = query("gpuxml", "ours", whole, part), query("XMLTABLE", rows, part, part)
    bench.compare("filter sales.xml", product, peer, goal=Goal(400, 30), unit="bytes")
