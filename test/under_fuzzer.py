"""Runs libFuzzer on each target in fuzz/targets. `make fuzz` and `make fuzz-quick` run this."""

import hashlib
import os
import re
import shutil
import time

import fuzz_seeds
import psycopg
import pytest
import test_html
import test_replace
from conftest import ROOT, SEED, connect
from html_reference import visible_text

FOLDER = ROOT / "test/fuzz"
TARGETS = sorted(path.stem for path in FOLDER.glob("targets/*.sql"))

# With no time given, a run is a fixed number of inputs from the seed, and keeps nothing.
SECONDS = int(os.environ.get("FUZZ_SECONDS", "0"))
QUICK_RUNS = 4000
FEWER_QUICK_RUNS = {"filter": 1500, "upsert": 300}  # each of their inputs writes files

ARGUMENTS = ["-max_len=4096", "-timeout=60", "-rss_limit_mb=4096", "-print_final_stats=1"]

# The backend keeps its own handlers for these.
ARGUMENTS += [f"-handle_{name}=0" for name in ("int", "term", "usr1", "usr2", "xfsz")]


def body(data):
    return data[2:].decode(errors="ignore").replace("\0", "")


def check_html(db, inputs):
    test_html.check(db, [(body(data), visible_text(body(data))) for data in inputs])


def check_replace(db, inputs):
    for data in filter(body, inputs):
        document, *search = body(data).split(fuzz_seeds.SEPARATOR)
        replacement = [*search[1:], ""][: len(search)]
        options = {"ignore_case": bool(data[0] & 1), "whole_word": bool(data[0] & 2)}
        is_html = bool(data[0] & 4)
        [found] = test_replace.run(db, [document], search, replacement, html=is_html, **options)
        if is_html:
            expected = test_replace.replace_in_html(document, search, replacement, **options)
            assert test_replace.runs(found) == expected, data
        else:
            assert found == test_replace.replace(document, search, replacement, **options), data


# References in Python, which see the inputs that libFuzzer kept.
CHECKS = {"html": check_html, "replace": check_replace}


def wait_for_server():
    """A fault makes the server restart."""
    for _ in range(300):
        time.sleep(0.2)
        try:
            connect().close()
            return
        except psycopg.OperationalError:
            pass


def fuzz(target, folder):
    """Fuzzes until the backend exits, and returns libFuzzer's log."""
    (folder / "words").write_text(fuzz_seeds.dictionary(target))
    runs = FEWER_QUICK_RUNS.get(target, QUICK_RUNS)
    limit = [f"-max_total_time={SECONDS}"] if SECONDS else [f"-runs={runs}", f"-seed={SEED}"]
    files = [f"-dict={folder}/words", f"-artifact_prefix={folder}/inputs/", f"{folder}/inputs"]
    with connect() as db:
        db.execute(f"CREATE DATABASE fuzz_{target} TEMPLATE template0")
    with connect(dbname=f"fuzz_{target}") as db:
        db.execute((FOLDER / "common.sql").read_text())
        db.execute((FOLDER / f"targets/{target}.sql").read_text())
        db.execute("SET client_min_messages = error; SET log_min_messages = error")
        with pytest.raises(psycopg.OperationalError):
            db.execute(
                "CALL fuzz_run('SELECT fuzz($1)', %s, %s)",
                [f"{folder}/log", [target, *ARGUMENTS, *limit, *files]],
            )
    wait_for_server()
    return (folder / "log").read_text(errors="replace")


@pytest.mark.parametrize("target", TARGETS)
def test_target(target, server_folder):
    inputs, kept = server_folder / "inputs", ROOT / "build/fuzz" / target
    kept.mkdir(parents=True, exist_ok=True)
    shutil.copytree(kept, inputs, ignore=None if SECONDS else lambda _, names: names)
    for data in fuzz_seeds.inputs(target, SEED):
        (inputs / hashlib.sha1(data).hexdigest()).write_bytes(data)
    for folder in (server_folder, inputs):
        folder.chmod(0o777)

    log = fuzz(target, server_folder)
    done = re.search(r"^#\d+\s+DONE.*\n(.*\n)*?(Done .*)", log, re.MULTILINE)
    if SECONDS or not done:
        shutil.copytree(inputs, kept, dirs_exist_ok=True, copy_function=shutil.copyfile)
        kept.chmod(0o755)
    if not done:
        report = re.sub(r"^#\d+\t.*\n", "", log, flags=re.MULTILINE)
        if "FAULT:" in report:  # the stack is the driver's own
            report = re.sub(r"^ +#\d+ .*\n", "", report, flags=re.MULTILINE)
        pytest.fail(f"{target}, whose input is now in {kept}:\n{report[:12000]}", pytrace=False)
    print(target, done[0].splitlines()[0], done[2])
    if target in CHECKS:
        with connect() as db:
            CHECKS[target](db, [path.read_bytes() for path in sorted(inputs.iterdir())])
