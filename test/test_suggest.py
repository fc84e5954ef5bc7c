"""The scripts that the _suggest functions return are run, and what they load is checked."""

import csv
import gzip
import io
import json
import random
import subprocess
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from conftest import CORPUS, SEED, connect, needs_corpus
from psycopg import sql
from psycopg.types.json import Jsonb


@pytest.fixture
def host():
    with connect("host") as db:
        yield db


def load(db, kind, source, **options):
    """Runs the suggestion, and gives the table's rows."""
    options = Jsonb({"table": "pg_temp.t", **options})
    [(script,)] = db.execute(f"SELECT gpu_{kind}_suggest(%s, %s)", [source, options])
    db.execute("DROP TABLE IF EXISTS t")
    db.execute(script)
    return db.execute("TABLE t", prepare=False).fetchall()


# The rows of each file, or the elements that ElementTree is to count.
CORPUS_ROWS = {
    "geonames_countryInfo.txt": 252,
    "gtfs_caltrain_stop_times.txt": 2697,
    "excel_va_education.csv": 52,
    "stackexchange_posts.xml": "row",
    "mediawiki_ltgwiki.xml": "{*}page",
    "pubmed.xml": "PubmedArticle",
    "discogs_releases.xml": "release",
    "sitemap.xml": "{*}url",
}


@needs_corpus
@pytest.mark.parametrize("kind", ["tsv", "csv", "xml"])
def test_every_corpus_file_loads_by_gexec(kind, server_folder):
    cases = json.loads((CORPUS / "real/cases.json").read_text(encoding="utf-8"))
    for name, case in {case["file"]: case for case in cases if case["format"] == kind}.items():
        file = server_folder / name
        file.write_bytes((CORPUS / "real" / name).read_bytes())
        options = {"table": "pg_temp.t"}
        if "dtd_file" in case:
            options["dtd"] = (CORPUS / "real" / case["dtd_file"]).read_text(encoding="latin-1")
        call = sql.SQL(f"SELECT gpu_{kind}_suggest(gpu_file({{}}), {{}})")
        script = call.format(str(file), json.dumps(options)).as_string(None)
        psql = subprocess.run(
            ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1"],
            input=f"{script} \\gexec\nSELECT count(*) FROM t;",
            text=True,
            capture_output=True,
        )
        assert psql.returncode == 0, (name, psql.stderr)
        assert "WARNING" not in psql.stderr, name
        count = int(psql.stdout.split()[-1])
        expected = CORPUS_ROWS.get(name)
        if isinstance(expected, str):
            expected = len(ElementTree.parse(file).findall(expected))
        assert count == expected if expected else count > 0, name


def test_spreadsheet_exports(host):
    rng = random.Random(SEED)
    for _ in range(40):
        rows = [
            (
                i,
                f"{rng.randrange(99):03}",
                rng.choice(["a", 'b "c"', "d;e,f", "g\nh"]),
                Decimal(i) / 4,
            )
            for i in range(1, rng.randrange(5, 30))
        ]
        delimiter = rng.choice(",;|\t")
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator=rng.choice(["\n", "\r\n"]))
        if rng.random() < 0.7:
            writer.writerows([["Report"], []] * rng.randrange(2))
            writer.writerow(rng.sample(["Nr.", "Code", "code", "%", "O'Neil", "ctid", "Größe"], 4))
        for *values, amount in rows:
            writer.writerow(
                [*values, str(amount).replace(".", ",") if delimiter == ";" else amount]
            )
        data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        assert load(host, "csv", gzip.compress(data)) == rows, data


def test_a_guessed_type_takes_the_value(host):
    """Near misses of each spelling either stay text or load."""
    rng = random.Random(SEED)
    models = ["-12.50", "1.5e-30", "2147483647", "9223372036854775807", "2024-02-29", "23:59:59.5"]
    models += ["1999-12-31T23:59:59.123456+15:30", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "true"]
    for _ in range(20):
        values = []
        for model in rng.choices(models, k=200):
            at = rng.randrange(len(model))
            values.append(
                model[:at] + rng.choice("0123456789-+:.e ") + model[at + rng.randrange(2) :]
            )
        [row] = load(host, "tsv", "\t".join(values), header=False)
        assert sum(not isinstance(loaded, str) for loaded in row) > 20
        assert all(a == b for a, b in zip(row, values, strict=True) if isinstance(a, str))


def test_xml_sample_that_ends_anywhere(host):
    rows = [(i, ["x", "y"], f"é{i}") for i in range(60)]
    records = (f'<r n="{i}"><t>x</t><t>y</t><a><b>{text}</b></a></r>' for i, _, text in rows)
    document = f"<all>{''.join(records)}</all>"
    for size in range(1024, 1080, 3):
        assert load(host, "xml", document, sample_size=size) == rows


def test_xml_with_more_values_than_columns(host):
    group = "".join(f"<v{i}>{i}</v{i}>" for i in range(200))
    record = f"<r><id>1</id><a>{group}</a><b>{group}</b></r>"
    rows = load(host, "xml", f"<all>{record}{record}</all>")
    assert rows == [(1, f"<a>{group}</a>", f"<b>{group}</b>")] * 2


def test_large_object_and_search_path(host):
    [(oid,)] = host.execute("SELECT lo_from_bytea(0, 'id\n7\n')")
    host.execute("SET search_path = pg_temp")
    [(script,)] = host.execute(f"SELECT public.gpu_csv_suggest(public.gpu_large_object({oid}))")
    host.execute(script)
    host.execute(f"SELECT lo_unlink({oid})")
    assert host.execute("SELECT id FROM imported").fetchall() == [(7,)]
