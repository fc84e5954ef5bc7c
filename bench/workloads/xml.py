"""X1 to X4: loading, checking and querying XML."""

import json
from dataclasses import dataclass, replace

from bench import data
from bench.contenders import Program, Sql
from bench.data import File, literal
from bench.framework import Bench, Goal, Rate, target

# libxml2 refuses a larger document of long attributes or text: "Huge input lookup".
XMLTABLE_MOST_BYTES = 10_000_000


@dataclass(frozen=True)
class Shape:
    """An XML workload, and how the product and XMLTABLE read it."""

    name: str
    row_path: str
    columns: str
    paths: dict[str, str]

    @property
    def kind(self) -> str:
        return f"{self.name}.xml"

    def arguments(self, source: str) -> str:
        return f"{source}, '{self.row_path}', {literal(json.dumps(self.paths))}"

    def xmltable(self, document: str) -> str:
        columns = ", ".join(
            f"{column} PATH '{self.paths.get(column.split()[0], column.split()[0])}'"
            for column in self.columns.split(", ")
        )
        return f"XMLTABLE('{self.row_path}' PASSING {document} COLUMNS {columns})"

    def load(self, file: File, checked: File) -> Sql:
        statement = f"SELECT rows_loaded FROM gpu_xml_load('loaded', {self.arguments(file.source)})"
        return filling("gpu_xml_load", statement, file, checked)

    def insert(self, file: File) -> Sql:
        rows = self.xmltable(f"XMLPARSE(DOCUMENT pg_read_file({file.literal}))")
        return filling("INSERT … XMLTABLE", f"INSERT INTO loaded SELECT * FROM {rows}", file, file)


def create(bench: Bench, columns: str, persistence: str = "") -> None:
    bench.execute("DROP TABLE IF EXISTS loaded", f"CREATE {persistence} TABLE loaded ({columns})")


def filling(name: str, statement: str, file: File, checked: File) -> Sql:
    """A statement that fills the table `loaded` from a file."""
    answer = data.load_digest("loaded", file, checked)
    return Sql(name, statement, amount=file.size, before="TRUNCATE loaded", answer=answer)


ORDERS = Shape("orders", "/orders/order", data.ORDERS, {"id": "@id", "code": "@code"})
POSTS = Shape(
    "posts",
    "/posts/row",
    "id int, kind int, created timestamp, score int, owner int, title text, body text",
    {
        "id": "@Id",
        "kind": "@PostTypeId",
        "created": "@CreationDate",
        "score": "@Score",
        "owner": "@OwnerUserId",
        "title": "@Title",
        "body": "@Body",
    },
)
WIKI = Shape(
    "wiki",
    "/wiki/page",
    "id int, title text, edited timestamptz, editor text, body text",
    {
        "edited": "revision/timestamp",
        "editor": "revision/contributor/username",
        "body": "revision/text",
    },
)


def compare_load(bench: Bench, shape: Shape, goal: Goal) -> None:
    whole, part = data.file(bench, shape.kind), data.sample(bench, shape.kind)
    while shape is not ORDERS and part.size > XMLTABLE_MOST_BYTES:
        part = data.file(bench, shape.kind, part.rows * XMLTABLE_MOST_BYTES // part.size * 9 // 10)
    create(bench, shape.columns)
    product, peer = shape.load(whole, part), shape.insert(part)
    bench.compare(f"load {shape.kind}", product, peer, goal=goal, unit="bytes")


@target("X1")
def load_orders(bench: Bench) -> None:
    compare_load(bench, ORDERS, Goal(gpu=55, cpu=20))


@target("X2")
def load_long_values(bench: Bench) -> None:
    for shape in (POSTS, WIKI):
        compare_load(bench, shape, Goal(gpu=10, cpu=3))


@target("X3")
def check(bench: Bench) -> None:
    for shape in (ORDERS, POSTS, WIKI):
        whole, part = data.file(bench, shape.kind), data.sample(bench, shape.kind)
        statement = f"SELECT well_formed FROM gpu_xml_check({whole.source})"
        bench.compare(
            f"check {shape.kind}",
            Sql("gpu_xml_check", statement, amount=whole.size),
            Program("pugixml", [bench.program("pugixml"), part.path], amount=part.size),
            goal=Goal(gpu=Rate(15e9), cpu=3),
            unit="bytes",
        )


@target("X4")
def small_documents(bench: Bench) -> None:
    whole = data.table(bench, "documents")
    part = data.table(bench, "documents", bench.sampled(whole.rows))
    totals = (
        "SELECT count(*), sum(t.id), max(code), sum(customer), sum(total), max(placed), "
        "count(*) FILTER (WHERE paid), sum(octet_length(note))"
    )

    def query(name: str, rows: str, arguments: str = "") -> Sql:
        """`rows` and `arguments` hold {table}. The answer is every value from the sample."""
        inputs = f"({arguments}) a, " if arguments else ""
        answer = data.digest(f"(SELECT t.* FROM {inputs}{rows})")
        table = part if name == "XMLTABLE" else whole
        return Sql(
            name,
            f"{totals} FROM {rows}".replace("{table}", table.name),
            arguments=arguments.replace("{table}", table.name),
            amount=table.rows,
            answer=answer.replace("{table}", part.name),
        )

    def rows_of(source: str) -> str:
        return f"gpu_xml_rows({ORDERS.arguments(source)}) AS t({ORDERS.columns})"

    peer = query("XMLTABLE", f"{{table}}, {ORDERS.xmltable('doc')} t")
    lateral = query("gpu_xml_rows", f"{{table}}, {rows_of('doc')}")
    array = query("gpu_xml_rows", rows_of("docs"), "SELECT array_agg(doc) AS docs FROM {table}")
    # A device that is forced on each small document would take minutes.
    replace(bench, device="auto").compare(
        "small documents by LATERAL", lateral, peer, goal=Goal(5, 5), unit="documents"
    )
    bench.compare("small documents as an array", array, peer, goal=Goal(15, 8), unit="documents")
