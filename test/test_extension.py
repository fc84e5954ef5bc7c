"""The extension as a whole: its catalog entries, its metadata, and dump and restore."""

import json
import re
import subprocess

import pytest
from conftest import ROOT, connect
from driver.statements import STATEMENTS, setup_inputs

MEMBERS = """SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
             WHERE extname = 'gpuxml' AND deptype = 'e'"""

# Volatility and parallel safety, as pg_proc spells them. The first pattern that fits counts.
LABELS = {
    r"gpu_files?": "vs",
    r"gpu_large_object": "vu",
    r"gpu_\w+_(load|shred)": "vu",
    r"gpu_import": "vu",
    r"gpu_\w+_(rows|check|suggest)|gpu_survey": "ss",
    r"gpuxml_(fdw_\w+|spooled_rows)": "vu",
    r"gpuxml_(devices|last_run|warm_up)": "vr",
    r"gpu_(contains|matches|keyword|html|replace)\w*": "is",
    r"gpu_(edit_distance|similar|align|cyk|sort|tridiagonal)\w*": "is",
}


def functions(columns):
    with connect() as db:
        rows = db.execute(
            f"""SELECT proname, {columns} FROM ({MEMBERS}) m JOIN pg_proc p ON p.oid = objid
                WHERE classid = 'pg_proc'::regclass"""
        ).fetchall()
    assert rows
    return rows


def test_every_function_has_a_comment():
    assert [name for name, text in functions("obj_description(p.oid, 'pg_proc')") if not text] == []


def test_labels():
    columns = "provolatile::text || proparallel::text, proretset, prorettype = 'internal'::regtype"
    for name, labels, returns_set, is_support in functions(columns):
        if not is_support:
            wanted = (label for pattern, label in LABELS.items() if re.fullmatch(pattern, name))
            assert (name, labels) == (name, next(wanted, "a line in LABELS"))
        assert returns_set or not name.endswith(("_load", "_shred")), name


def test_no_function_gains_rights():
    assert [name for name, gains in functions("prosecdef OR proleakproof") if gains] == []


def test_meta_json():
    meta = json.loads((ROOT / "META.json").read_text())
    assert {"name", "abstract", "maintainer", "license", "meta-spec"} <= meta.keys()
    [(name, provided)] = meta["provides"].items()
    with connect() as db:
        installed = db.execute("SELECT extversion FROM pg_extension WHERE extname = %s", [name])
        assert installed.fetchone()[0] == meta["version"] == provided["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", meta["version"])
    assert (ROOT / provided["file"]).is_file()


@pytest.mark.parametrize("schema", ["public", "elsewhere"])
def test_dump_and_restore(new_database, schema):
    """A restore runs with an empty search path, and evaluates indexes and materialised views."""
    readers = {name: text for name, text in STATEMENTS.items() if "_load" not in name}
    source, target = new_database(), new_database()
    search = "SELECT count(*) FROM pages WHERE gpu_contains('{ab,00}', body)"
    lookup = "SELECT count(*) FROM pages WHERE gpu_html_text(body) = 'Cat & ' || md5('7')"

    def contents(db):
        db.execute(f"SET search_path = public, {schema}; SET enable_seqscan = off")
        assert "pages_text" in str(db.execute(f"EXPLAIN {lookup}").fetchall())
        tables = [f"{kind}_{name}" for name in readers for kind in ("view", "kept")] + ["pages"]
        queries = [search, lookup, *(f"TABLE {table}" for table in tables)]
        return [db.execute(query).fetchall() for query in queries]

    with connect(dbname=source) as db:
        db.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE EXTENSION gpuxml SCHEMA {schema}")
        db.execute(f"SET search_path = public, {schema}")
        db.execute(setup_inputs(20, kind=""))
        for name, statement in readers.items():
            db.execute(f"CREATE VIEW view_{name} AS {statement}")
            db.execute(f"CREATE MATERIALIZED VIEW kept_{name} AS {statement}")
        db.execute(
            """CREATE TABLE pages (
                   body text CHECK (gpu_contains('{Cat}', body)),
                   plain text GENERATED ALWAYS AS (gpu_html_text(body)) STORED);
               INSERT INTO pages SELECT unnest(texts) FROM inputs;
               CREATE INDEX pages_text ON pages (gpu_html_text(body));
               CREATE INDEX ON pages (plain) WHERE gpu_contains('{ab,00}', body)"""
        )
        before = contents(db)
    assert before[1] == [(1,)]

    dump = subprocess.run(["pg_dump", "-Fc", source], check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["pg_restore", "--exit-on-error", "-d", target], input=dump, check=True)
    with connect(dbname=target) as db:
        assert contents(db) == before
