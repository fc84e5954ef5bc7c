"""Runs the SQL blocks of each page, in order, through psql in a fresh database."""

import subprocess

import pytest
from conftest import ROOT, sql_blocks

PAGES = [page for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")] if sql_blocks(page)]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_page(page, new_database, tmp_path):
    script = "".join(sql_blocks(page))
    if "CREATE EXTENSION gpuxml" not in script:
        script = "CREATE EXTENSION gpuxml;\n" + script
    command = ["psql", "-X", "-a", "-v", "ON_ERROR_STOP=1", "-d", new_database()]
    psql = subprocess.run(command, input=script, cwd=tmp_path, text=True, capture_output=True)
    assert psql.returncode == 0, psql.stdout[-1000:] + psql.stderr
