"""The manual against the product: its examples and their output, its tables and its links."""

import re
import subprocess

import pytest
from conftest import DEVICES, ROOT, connect, sql_blocks

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("bench/*.md")])
SHOWN_OUTPUT = re.compile(r"((?:^--.*\n)+)", re.MULTILINE)
BOUNDARY = "~~ next example ~~"


def read(path):
    return path.read_text(encoding="utf-8")


def examples(page):
    """Pairs of statements and the comment lines after them, which are what psql prints, or None."""
    pairs = []
    for block in sql_blocks(page):
        parts = SHOWN_OUTPUT.split(block)
        pairs += zip(parts[::2], [*parts[1::2], None], strict=True)
    return pairs


def printed(statements, database, folder):
    """What psql prints for each piece of a script. Files in /tmp go to `folder` instead."""
    folder.chmod(0o777)
    script = f"\\echo {BOUNDARY}\n".join(statements).replace("'/tmp/", f"'{folder}/")
    if "CREATE EXTENSION gpuxml" not in script:
        script = "CREATE EXTENSION gpuxml;\n" + script
    device = "host" if "host" in DEVICES else "auto"
    psql = subprocess.run(
        ["psql", "-X", "-q", "-P", "footer=off", "-v", "ON_ERROR_STOP=1", "-d", database],
        input=f"\\encoding UTF8\nSET gpuxml.device = {device};\n{script}",
        cwd=folder,
        encoding="utf-8",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert psql.returncode == 0, psql.stdout[-2000:]
    return psql.stdout.split(f"{BOUNDARY}\n")


def as_comment(output):
    return "".join(f"-- {line}".rstrip() + "\n" for line in output.splitlines() if line)


@pytest.mark.parametrize("page", [p for p in PAGES if sql_blocks(p)], ids=lambda page: page.name)
def test_examples(page, new_database, server_folder):
    statements, shown = zip(*examples(page), strict=True)
    outputs = printed(statements, new_database(), server_folder)
    for statement, expected, output in zip(statements, shown, outputs, strict=True):
        if expected is not None:
            assert as_comment(output) == expected, statement


def table_rows(name):
    """The first two cells of the rows that begin with a name."""
    return re.findall(r"^\| `([\w.]+)` \| (.*?) \|", read(ROOT / "docs" / name), re.MULTILINE)


def declared_options():
    groups = re.findall(r"GROUP\(OPTIONS_OF[^)]*\)", read(ROOT / "src/base/option_table.c"))
    return sorted(re.findall(r'"(\w+)"', "".join(groups)))


def test_table_of_options():
    assert sorted(name for name, _ in table_rows("options.md")) == declared_options()


def test_options_that_are_read_are_declared():
    code = "".join(read(path) for path in ROOT.glob("src/**/*.c"))
    names = set(
        re.findall(
            r'\b(?:option_\w+|\w+_option)\((?:\w+, )?(?:options|entry|\w+->unread), "(\w+)"', code
        )
    )
    assert {"on_error", "large", "sample_size"} <= names
    # A foreign table's own options are PostgreSQL's kind, not keys of the JSON object.
    assert names - {"filename", "options"} <= set(declared_options())


def test_table_of_settings():
    with connect() as db:
        db.execute("LOAD 'gpuxml'")
        settings = db.execute(
            "SELECT name, boot_val FROM pg_settings WHERE name LIKE 'gpuxml.%'"
        ).fetchall()
        rows = table_rows("settings.md")
        for name, default in rows:
            db.execute("SELECT set_config(%s, %s, false)", [name, default.strip("`")])
        documented = db.execute(
            "SELECT name, setting FROM pg_settings WHERE name = ANY(%s)", [[n for n, _ in rows]]
        ).fetchall()
    assert len(rows) == len(settings)
    assert sorted(documented) == sorted(settings)


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)


def leads_somewhere(folder, link, own_page=None):
    path, _, anchor = link.partition("#")
    target = folder / path if path else own_page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page.parent, link, page)] == []


def test_pages_that_the_code_names():
    """In comments, messages and hints."""
    files = [
        path
        for folder in ("src", "kernels", "sql", "test", "tools", "bench", ".ci")
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and path.suffix in ("", ".c", ".h", ".cl", ".sql", ".py", ".mk", ".pl")
    ]
    links = {
        link.decode()
        for path in files
        for link in re.findall(rb"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_bytes())
    }
    assert links
    assert [link for link in links if not leads_somewhere(ROOT, link)] == []


def test_readme_lists_every_page():
    readme = read(ROOT / "README.md")
    assert [p.name for p in ROOT.glob("docs/*.md") if f"](docs/{p.name})" not in readme] == []
