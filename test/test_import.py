"""gpu_import, gpu_survey and the _suggest functions: no value is lost, whatever the source."""

import csv
import gzip
import io
import itertools
import json
import random
import re
import subprocess
import uuid
from collections import Counter
from datetime import date
from decimal import Decimal
from xml.etree import ElementTree

import psycopg
import pytest
from conftest import CORPUS, SEED, connect, needs_corpus
from import_audit import audit, local
from psycopg.types.json import Jsonb


def use_new_schema(db):
    name = f"import_{uuid.uuid4().hex}"
    db.execute(f"CREATE SCHEMA {name}; SET search_path = {name}, public")


def in_new_schema(device):
    with connect(device) as db, db.transaction(force_rollback=True):
        use_new_schema(db)
        yield db


@pytest.fixture
def db(device):
    yield from in_new_schema(device)


@pytest.fixture
def host():
    yield from in_new_schema("host")


def run_import(db, source, **options):
    """{table: rows loaded}"""
    query = "SELECT target::text, rows_loaded FROM gpu_import(%s, %s)"
    return dict(db.execute(query, [source, Jsonb(options)], prepare=False))


def rows(db, query):
    return db.execute(query, prepare=False).fetchall()


def columns(db, table):
    query = """SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
    return dict(db.execute(query, [table]))


def import_and_audit(db, document, **options):
    with db.transaction(force_rollback=True):
        tables = run_import(db, document, **options)
        origins = audit(db, tables, [ElementTree.fromstring(document)])
        for (table, column), paths in origins.items():
            is_whole = columns(db, table)[column].startswith(("xml", "jsonb"))
            assert (
                is_whole
                or len(paths) == 1
                or "element" in columns(db, table)
                or all(path[-1] == "" for path in paths)
            ), (table, column, paths)
        return tables


class RandomDocument:
    """Elements follow a random grammar, so that they repeat, recur and vary. Values are unique."""

    def __init__(self, rng):
        self.rng = rng
        self.serial = itertools.count(1000)
        self.names = rng.sample(["a", "b", "Item", "item", "text", "p:a", "q:b", "é", "a-b"], 6)
        self.rules = {name: self.rule() for name in self.names}
        self.room = rng.choice([5, 20, 100])

    def rule(self):
        rng = self.rng
        return {
            "attributes": rng.sample(["id", "a", "p:id", "xml:lang"], rng.choice([0, 0, 1, 2])),
            "children": rng.sample(self.names, rng.choice([0, 0, 1, 2, 3])),
            "most": rng.choice([1, 1, 3]),
            "is_mixed": rng.random() < 0.12,
            "form": rng.choice(["{}", "{}.5", "v{}", "{} &amp; co", "{}-01-31"]),
        }

    def value(self, rule):
        form = rule["form"] if self.rng.random() < 0.95 else "odd{}"
        return form.format(next(self.serial))

    def content(self, rule, depth):
        rng = self.rng
        names = [n for n in rule["children"] for _ in range(rng.randint(0, self.rules[n]["most"]))]
        rng.shuffle(names)
        if not names or depth > 7 or self.room <= 0:
            return rng.choice(["{}", "{}", "{}", "<![CDATA[{}]]>", "{}<!-- c -->", ""]).format(
                self.value(rule)
            )
        gaps = ["", "\n ", "<!-- > -->", "<?pi?>"] + ["w{}w"] * (4 * rule["is_mixed"])
        parts = (
            self.element(name, depth + 1) + rng.choice(gaps).format(next(self.serial))
            for name in names
        )
        return "".join(parts)

    def element(self, name, depth):
        rng = self.rng
        rule = self.rules[name]
        self.room -= 1
        attributes = [a for a in rule["attributes"] if rng.random() < 0.8]
        start = "".join(f' {a}="{self.value(rule)}"' for a in attributes)

        # The same name under another prefix, and the same spelling in another namespace.
        if name.startswith("p:") and rng.random() < 0.3:
            name = f"same:{name[2:]}"
        elif rng.random() < 0.03:
            start += rng.choice([' xmlns="urn:p"', ' xmlns=""', ' xmlns:q="urn:other"'])
        return f"<{name}{start}>{self.content(rule, depth)}</{name}>"

    def __str__(self):
        rng = self.rng
        spaces = 'xmlns:p="urn:p" xmlns:same="urn:p" xmlns:q="urn:q"'
        extra = rng.choice(["", ' version="1"', ' xmlns="urn:main"'])
        tops = rng.choices(self.names[:3], k=rng.choice([1, 4, 12]))
        return f"<root {spaces}{extra}>{''.join(self.element(name, 1) for name in tops)}</root>"


def test_random_documents_keep_every_value(db, device):
    rng = random.Random(SEED)
    for _ in range(60 if device == "host" else 12):
        document = str(RandomDocument(rng))
        db.execute(f"SET gpuxml.batch_size = {rng.choice([256, 1000, 1 << 20])}")
        try:
            import_and_audit(db, document)
        except (AssertionError, psycopg.Error) as error:
            raise AssertionError(document) from error


def count_paths(element, path, counts, most):
    for name, same in Counter(child.tag for child in element).items():
        most[(*path, name)] = max(most[(*path, name)], same)
    for name in element.attrib:
        counts[(*path, "@" + name)] += 1
        most[(*path, "@" + name)] = 1
    for child in element:
        counts[(*path, child.tag)] += 1
        count_paths(child, (*path, child.tag), counts, most)


def test_survey_counts_as_elementtree_does(db, device):
    rng = random.Random(SEED)
    for _ in range(30 if device == "host" else 8):
        document = str(RandomDocument(rng))
        counts, most = Counter(), Counter()
        count_paths(wrapped(document), (), counts, most)
        expected = Counter(
            (tuple(local(s.lstrip("@")) for s in p), counts[p], most[p]) for p in counts
        )
        results = []
        for size in (256, 1 << 20):
            db.execute(f"SET gpuxml.batch_size = {size}")
            results.append(db.execute("SELECT * FROM gpu_survey(%s)", [document]).fetchall())
        assert results[0] == results[1], document
        found = Counter(
            (tuple(re.sub(r"^@?(\w+:)?", "", step) for step in path.split("/")[1:]), count, top)
            for path, count, top, _, _ in results[0]
        )
        assert found == expected, document


def wrapped(document):
    holder = ElementTree.Element("document")
    holder.append(ElementTree.fromstring(document))
    return holder


def corpus_roots(name):
    text = (CORPUS / "real" / name).read_text(encoding="utf-8-sig")
    if name == "dblp.xml":
        subset = (CORPUS / "real/dblp.dtd").read_text(encoding="latin-1")
        entities = "".join(re.findall(r"<!ENTITY\s+\w[^>]*>", subset))
        text = text.replace('SYSTEM "dblp.dtd"', f"[{entities}]")
    return [ElementTree.fromstring(part) for part in re.split(r"(?=<\?xml )", text) if part]


# The main table's rows, or the elements that ElementTree is to count.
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


def corpus_cases():
    cases = json.loads((CORPUS / "real/cases.json").read_text(encoding="utf-8"))
    for name, case in {case["file"]: case for case in cases}.items():
        options = {"table": "t"}
        if "dtd_file" in case:
            options["dtd"] = (CORPUS / "real" / case["dtd_file"]).read_text(encoding="latin-1")
        yield name, case["format"], options


@needs_corpus
def test_corpus_keeps_every_value(db):
    for name, kind, options in corpus_cases():
        use_new_schema(db)
        data = (CORPUS / "real" / name).read_bytes()
        tables = run_import(db, data, **options)
        expected = CORPUS_ROWS.get(name)
        if kind == "xml":
            roots = corpus_roots(name)
            audit(db, tables, roots)
            expected = expected and len(roots[0].findall(expected))
        else:
            lines = [line for line in data.decode("utf-8-sig").splitlines() if line[:1] != "#"]
            dialect = csv.excel if kind == "csv" else csv.excel_tab
            fields = [row for row in csv.reader(lines, dialect) if any(row)][-expected:]
            for row, wanted in zip(as_text(db, "t"), fields, strict=True):
                assert [v.lstrip("0") for v in row if v] == [v.lstrip("0") for v in wanted if v]
        assert tables["t"] == expected if expected else tables["t"] > 0, name


def as_text(db, table):
    return rows(
        db, f"""SELECT {", ".join(f'"{c}"::text' for c in columns(db, table))} FROM {table}"""
    )


def run_by_gexec(call, then):
    script = f"BEGIN; CREATE SCHEMA s; SET search_path = s, public;\nSELECT {call} \\gexec\n{then}"
    psql = subprocess.run(
        ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1"], input=script, text=True, capture_output=True
    )
    assert psql.returncode == 0, psql.stderr
    assert "WARNING" not in psql.stderr
    return psql.stdout.splitlines()


@needs_corpus
def test_scripts_do_what_import_does(host, server_folder):
    for name, kind, options in corpus_cases():
        file = server_folder / name
        file.write_bytes((CORPUS / "real" / name).read_bytes())
        arguments = f"gpu_file('{file}'), {psycopg.sql.quote(json.dumps(options))}"
        use_new_schema(host)
        loaded = rows(host, f"SELECT concat_ws('|', i.*) FROM gpu_import({arguments}) i")
        wanted = [
            re.sub(r",", "|", row.strip("()"))
            .replace('""', "\0")
            .replace('"', "")
            .replace("\0", '"')
            for (row,) in loaded
        ]
        assert run_by_gexec(f"gpu_{kind}_suggest({arguments})", "") == wanted, name


def test_names_and_values_stay_text(server_folder):
    evil = "x\"'); DROP SCHEMA s; --\\ :a \\q"
    file = server_folder / "a\n';DROP SCHEMA s;--.csv"
    text = io.StringIO()
    csv.writer(text).writerows([[f"{evil}\n{evil}"], [evil, f"\n{evil}"], ["1", "1,234"]])
    file.write_text(text.getvalue())
    described = "SELECT col_description('t'::regclass, 1), obj_description('t'::regclass) ~ 'DROP';"
    call = f"""gpu_csv_suggest(gpu_file({psycopg.sql.quote(str(file))}), '{{"table": "t"}}')"""
    assert run_by_gexec(call, f"TABLE t; {described}") == ["t|1|0", "1|1,234", f"{evil}|t"]

    row = (
        '<row><field name="a\'); DROP SCHEMA s; --">1</field><n:v xmlns:n="\'&#10;\\">2</n:v></row>'
    )
    call = f"gpu_xml_suggest({psycopg.sql.quote(f'<r>{row}{row}</r>')})"
    assert run_by_gexec(call, "SELECT a_drop_schema_s, v FROM row;")[1:] == ["1|2", "1|2"]


def test_a_root_larger_than_any_window_gets_a_row(db):
    items = "".join(f'<item n="{i}"><tag k="a">{i}</tag><tag k="b"/></item>' for i in range(400))
    head = '<head v="1"><title>t &amp; u</title><w>1</w><w>2</w></head><note>x</note>'
    groups = f"<group id='1'><name>g</name>{items}<sum>5</sum></group><group id='2'>{items}</group>"
    document = f'<export day="2024-01-31">{head}{groups}<note>y</note><end>7</end></export>'
    db.execute("SET gpuxml.max_record_size = '8kB'")
    tables = import_and_audit(db, document)
    assert tables == {"export": 1, '"group"': 2, "item": 800, "tag": 1600}


def test_recursive_elements_refer_to_their_own_table(db):
    depth = 200
    chain = "".join(f'<node n="{i}"><kids>' for i in range(depth))
    late = '<node n="x" late="1"><deep>2</deep></node>'
    document = f'<menu v="1">{chain}{late}{"</kids></node>" * depth}<node n="z"/></menu>'
    db.execute("SET gpuxml.batch_size = 1024")
    tables = run_import(db, document)
    assert tables == {"menu": 1, "node": depth + 2}
    audit(db, tables, [ElementTree.fromstring(document)])
    above = "SELECT up.n FROM node JOIN node up ON up._id = node._parent_id WHERE node.deep = 2"
    assert rows(db, above) == [(str(depth - 1),)]
    assert rows(db, "SELECT n FROM node JOIN menu ON menu._id = _menu_id") == [("0",), ("z",)]


def test_a_property_list_keeps_its_pairs(host):
    pairs = "<key>a</key><string>x</string><key>b</key><integer>1</integer>"
    pairs += "<key>c</key><string>y</string>"
    run_import(host, f"<plist><dict>{pairs}</dict></plist>")
    following = "SELECT key, string FROM key JOIN string ON string._id = key._id + 1 ORDER BY key"
    assert rows(host, following) == [("a", "x"), ("c", "y")]


def test_fields_with_attributes_and_repeats(db):
    record = '<record><field name="Land or Area" key="K{0}">L{0}</field>'
    record += '<field name="Year">19{0}</field></record>'
    document = f"<Root><data>{record.format(60)}{record.format(61)}</data></Root>"
    assert import_and_audit(db, document) == run_import(db, document) == {"record": 2}
    assert list(columns(db, "record")) == ["land_or_area", "land_or_area_key", "year"]
    assert rows(db, "TABLE record") == [("L60", "K60", 1960), ("L61", "K61", 1961)]

    doc = '<doc><field name="cat">a</field><field name="id">1</field>'
    doc += '<field name="cat">b</field></doc>'
    run_import(db, f"<add>{doc}{doc}</add>")
    assert rows(db, "SELECT id, cat FROM doc") == [(1, ["a", "b"])] * 2

    boosted = doc.replace('"cat">b', '"cat" boost="2">b')
    db.execute("DROP TABLE doc")
    assert import_and_audit(db, f"<add>{boosted}{boosted}</add>", table="t")["t"] == 6


def test_a_feed(host):
    page = '<div xmlns="http://www.w3.org/1999/xhtml"><p>a</p><h1>b</h1><p>c</p></div>'
    entry = f"<entry><title>s</title><m:title>u</m:title><content>{page}</content></entry>"
    run_import(host, f'<feed xmlns:m="urn:m"><id>f</id>{entry * 2}</feed>')
    assert rows(host, "SELECT title, m_title, div::text FROM entry") == [("s", "u", page)] * 2


def test_long_names_keep_both_ends(host):
    address = "<Party><PostalAddress><Country><IdentificationCode>{}</IdentificationCode>"
    address += "</Country></PostalAddress></Party>"
    supplier = f"<AccountingSupplierParty>{address.format('GB')}</AccountingSupplierParty>"
    customer = f"<AccountingCustomerParty>{address.format('SE')}</AccountingCustomerParty>"
    run_import(host, f"<Invoice>{supplier}{customer}<L n='1'/><L n='2'/></Invoice>")
    assert list(columns(host, "invoice"))[1:] == [
        f"accounting_{party}_party_country_identification_code"
        for party in ("supplier", "customer")
    ]


def test_numbers_parted_by_blanks_are_no_header(host):
    lines = [f"{i}.20000 1.00000 -0.61724 5.5769e-01 0.53610 0.36943 1.27222" * 2 for i in range(3)]
    assert run_import(host, "\n".join(lines), table="t") == {"t": 3}


def named(prefix, count, form="<{0}>{1}</{0}>"):
    return "".join(form.format(f"{prefix}{i}", f"{prefix}-{i}") for i in range(count))


def turns(depth):
    """A tree in which no two paths are alike."""
    if depth == 0:
        return "x"
    return f"<l{depth}>{turns(depth - 1)}</l{depth}><r{depth}>{turns(depth - 1)}</r{depth}>"


FOLDED = {
    "names that are data": f"<r><i><id>1</id><by>{named('k', 2000)}</by></i><i><by>no</by></i></r>",
    "such a root": f"<r>{named('k', 1700)}</r>",
    "attributes": "<r" + named("a", 1700, ' {0}="{1}"') + "/>",
    "columns": "<r>"
    + f"<i><a>{named('a' * 20, 900)}</a><b>{named('b' * 20, 900)}</b></i>" * 2
    + "</r>",
    "columns at one level": "<r>" + f"<i>{named('a' * 20, 900)}</i>" * 2 + "</r>",
    "tables": "<r>" + named("t", 300, '<{0} v="{1}"/><{0} v="2"/>') + "</r>",
    "depth": named("d", 60, "<{0} v='{1}'>") + "".join(f"</d{i}>" for i in reversed(range(60))),
    "a long name": f"<r><i><{'n' * 9000}>1</{'n' * 9000}></i><i>2</i></r>",
    "paths": f"<r>{turns(14)}</r>",
}


@pytest.mark.parametrize("name", FOLDED)
def test_what_has_no_room_is_folded(host, name):
    tables = run_import(host, FOLDED[name])
    assert any("jsonb" in columns(host, table).values() for table in tables)
    audit(host, tables, [ElementTree.fromstring(FOLDED[name])])


def test_a_large_element_is_folded_child_by_child(db):
    document = "<r>" + named("key", 70000) + "</r>"
    assert run_import(db, document, table="t") == {"t": 1, "r_elements": 70000}
    assert rows(db, "SELECT count(*) FROM r_elements WHERE replace(value, '-', '') = name") == [
        (70000,)
    ]


def test_spreadsheet_exports(host):
    rng = random.Random(SEED)
    for _ in range(40):
        table = [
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
        for *values, amount in table:
            writer.writerow(
                [*values, str(amount).replace(".", ",") if delimiter == ";" else amount]
            )
        data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        with host.transaction(force_rollback=True):
            run_import(host, gzip.compress(data), table="t", format="csv")
            assert rows(host, "TABLE t") == table, data


def test_a_type_takes_its_value(db):
    """Near misses of each spelling either stay text, or load as PostgreSQL reads them."""
    rng = random.Random(SEED)
    models = ["-12.50", "1.5e-30", "2147483647", "9223372036854775807", "2024-02-29", "23:59:59.5"]
    models += ["1999-12-31T23:59:59.123456+15:30", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "true"]
    models += ["Mon, 02 Jan 2006 15:04:05 GMT", "12/25/2024 3:04 PM"]
    for _ in range(6):
        values = []
        for model in rng.choices(models, k=250):
            at = rng.randrange(len(model))
            values.append(
                model[:at] + rng.choice("0123456789-+:.e ") + model[at + rng.randrange(2) :]
            )
        with db.transaction(force_rollback=True):
            run_import(
                db, "\t".join(values), table="t", header=False, decimal=".", date_order="MDY"
            )
            types = columns(db, "t")
            same = ", ".join(f"{name} = %s::text::{kind}" for name, kind in types.items())
            assert all(db.execute(f"SELECT {same} FROM t", values, prepare=False).fetchone())
            assert sum(kind != "text" for kind in types.values()) > 20


def test_the_whole_source_settles_styles(db):
    early = "1.250;01/02/2024;NA;NA\n" * 60000
    run_import(db, f"n;day;depth;land\n{early}2,5;13/02/2024;7;DE\n", table="t")
    found = rows(db, "SELECT DISTINCT * FROM t ORDER BY n")
    assert found == [
        (Decimal("2.5"), date(2024, 2, 13), 7, "DE"),
        (1250, date(2024, 2, 1), None, "NA"),
    ]


def test_more_fields_than_columns(db):
    names = [f"gene{i}" for i in range(2500)]
    values = [f"{i}.25" for i in range(2500)]
    run_import(db, f"{','.join(names)}\n{','.join(values)}\n", table="t")
    [(row,)] = rows(db, "SELECT to_jsonb(t) - '_rest' || _rest FROM t")
    assert {name: str(value) for name, value in row.items()} == dict(
        zip(names, values, strict=True)
    )


def test_appending_goes_by_paths(db):
    first = "<s><o><to><id>a</id></to><tag>x</tag><n>1</n></o><o><n>2</n></o></s>"
    second = "<s><o><id>b</id><to><id>c</id></to><tag>y</tag><tag>z</tag><n>2.5</n>"
    second += '<l k="1"/><l k="2"/></o></s>'
    third = '<s><o><l k="x"/></o></s>'
    for document in first, second, third:
        run_import(db, document, table="t", if_exists="append")
    joined = (
        "SELECT id, to_id, tag, n, k FROM t LEFT JOIN l ON _parent_id = t._id ORDER BY t._id, k"
    )
    assert rows(db, "SELECT col_description('t'::regclass, 1)") == [("to/id",)]
    assert list(columns(db, "t")) == ["id", "tag", "n", "_id", "id_5"]
    assert rows(db, joined.replace("id, to_id", "id_5, id")) == [
        (None, "a", ["x"], 1, None),
        (None, None, None, 2, None),
        ("b", "c", ["y", "z"], Decimal("2.5"), "1"),
        ("b", "c", ["y", "z"], Decimal("2.5"), "2"),
        (None, None, None, None, "x"),
    ]


def test_appending_in_doubt_changes_no_type(host):
    run_import(host, "id,day\n1,13/02/2024\n", table="t")
    with pytest.raises(psycopg.DataError, match="more than one way"), host.transaction():
        run_import(host, "id,day\n2,01/03/2024\n", table="t", if_exists="append")
    run_import(host, "id,day\n2,01/03/2024\n", table="t", if_exists="append", date_order="DMY")
    assert rows(host, "TABLE t") == [(1, date(2024, 2, 13)), (2, date(2024, 3, 1))]


def test_appending_keeps_a_zoned_column(host):
    host.execute("SET TimeZone = 'Europe/Oslo'")
    for at in "2024-01-01T10:00:00Z", "2024-01-01 11:00:00":
        run_import(host, f"id,at\n1,{at}\n", table="t", if_exists="append")
    assert rows(host, "SELECT at = timestamptz '2024-01-01 10:00Z' FROM t") == [(True,)] * 2


def test_the_table_settles_an_appended_header(host):
    for text in "name,city\nAnn,Oslo\n", "name,city\nname,Rome\n", "Cy,Lima\nDi,Bern\n":
        run_import(host, text, table="t", if_exists="append")
    wanted = [("Ann", "Oslo"), ("name", "Rome"), ("Cy", "Lima"), ("Di", "Bern")]
    assert rows(host, "TABLE t") == wanted


def test_two_imports_in_one_schema(host):
    document = '<{0}><r id="1"><tag k="1"/><tag k="2"/></r><r id="2"/></{0}>'
    assert run_import(host, document.format("a"), table="a") == {"a": 2, "tag": 2}
    for _ in range(2):
        loaded = run_import(host, document.format("b"), table="b", if_exists="append")
        assert loaded == {"b": 2, "b_tag": 2}


@pytest.mark.parametrize("source", [["a,b\n1,2\n", '<r a="1"/>'], ['[\n{"a": 1},\n{"a": 2}]']])
def test_other_formats_are_not_read_as_lines(host, source):
    with pytest.raises(psycopg.errors.BadCopyFileFormat, match=r"XML|JSON"), host.transaction():
        host.execute("SELECT gpu_import(%s::text[])", [source])


def test_a_sample_that_ends_anywhere(db):
    wanted = [(i, ["x", "y"], f"é{i}") for i in range(60)]
    records = "".join(
        f'<r n="{i}"><t>x</t><t>y</t><a><b>{text}</b></a></r>' for i, _, text in wanted
    )
    for size in range(1024, 1080, 7):
        with db.transaction(force_rollback=True):
            run_import(db, f"<all>{records}</all>", sample_size=size)
            assert rows(db, "TABLE r") == wanted
    with pytest.raises(psycopg.Error, match="late"), db.transaction():
        run_import(db, f"<all>{records}<r><late>1</late></r></all>", sample_size=1024)
    assert rows(db, "SELECT to_regclass('r')") == [(None,)]


def test_tables_are_the_callers(host):
    host.execute("CREATE ROLE import_guest; CREATE TEMP TABLE t (id int)")
    assert run_import(host, "id\n7\n", table="t") != {"t": 1}
    assert rows(host, "TABLE pg_temp.t") == []
    [(schema,)] = rows(host, "SELECT current_schema")
    host.execute(f"GRANT USAGE ON SCHEMA {schema} TO import_guest; SET ROLE import_guest")
    with pytest.raises(psycopg.errors.InsufficientPrivilege), host.transaction():
        run_import(host, "id\n7\n")
    run_import(
        host, "<r><text a='1'/><text a='2'/><date b='1'/><date b='2'/></r>", table="pg_temp.u"
    )
    assert rows(host, "SELECT relowner::regrole::text FROM pg_class WHERE relname = 'date_'") == [
        ("import_guest",)
    ]


def test_large_object_and_search_path(host):
    [(oid,)] = host.execute("SELECT lo_from_bytea(0, 'id\n7\n')")
    host.execute("SET search_path = pg_temp")
    [(script,)] = host.execute(f"SELECT public.gpu_csv_suggest(public.gpu_large_object({oid}))")
    host.execute(script)
    host.execute(f'SELECT public.gpu_import(public.gpu_large_object({oid}), \'{{"table": "u"}}\')')
    assert rows(host, "TABLE imported UNION ALL TABLE u") == [(7,), (7,)]


def test_a_null_option_is_an_absent_one(host):
    nulls = dict.fromkeys(["format", "file_log", "on_file_error", "table", "row_path"])
    assert run_import(host, "id\n7\n", **nulls) == {"imported": 1}
