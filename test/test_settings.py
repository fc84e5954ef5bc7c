"""Only a superuser passes the server's limits, whichever way a setting is made."""

from pathlib import Path

import psycopg
import pytest
from conftest import connect

Denied = psycopg.errors.InsufficientPrivilege

# The server's value, a lower one and a higher one. The last is within the library's default.
LIMITS = {
    "gpuxml.max_record_size": ("1MB", "64kB", "2MB"),
    "gpuxml.max_device_memory": ("64MB", "32MB", "128MB"),
    "gpuxml.max_threads": ("2", "1", "3"),
}
LOAD = "SELECT gpu_html_text('x')"
HEAVY = "SELECT length(gpu_html_text(repeat('<p>Cats &amp; dogs</p>', 2500000)))"
SETUP = """
    DROP SCHEMA IF EXISTS guards CASCADE; DROP ROLE IF EXISTS plain;
    CREATE SCHEMA guards; CREATE ROLE plain LOGIN; GRANT ALL ON SCHEMA guards TO plain;
    CREATE FUNCTION guards.as_owner() RETURNS text LANGUAGE plpgsql SECURITY DEFINER
        AS $$ BEGIN RETURN gpu_html_text('x'); END $$;
    CREATE FUNCTION guards.after_loading(name text) RETURNS text LANGUAGE plpgsql PARALLEL SAFE
        AS $$ BEGIN PERFORM gpu_html_text('x'); RETURN current_setting(name); END $$;
    CREATE TABLE guards.one AS SELECT 1; GRANT SELECT ON guards.one TO plain;
"""
PARALLEL = """SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
              SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off"""


@pytest.fixture(params=["command line", "file", "preloaded"])
def guarded(request, server):
    values = {name: own for name, (own, _, _) in LIMITS.items()} | {"gpuxml.allowed_devices": "cpu"}
    options = " ".join(f"-c {name}={value}" for name, value in values.items())
    file = server.folder / "data/postgresql.auto.conf"
    if request.param == "file":
        file.write_text("".join(f"{name} = '{value}'\n" for name, value in values.items()))
    preload = f"{options} -c shared_preload_libraries=gpuxml"
    server.start({"command line": options, "file": "", "preloaded": preload}[request.param])
    with server.connect() as db:
        db.execute(SETUP)
    yield server
    file.write_text("")


def in_effect(server, name, *statements, user="plain", options=""):
    """A new connection's value after the statements. A refusal may come at any point, or never."""
    try:
        with server.connect(user=user, options=options) as db:
            for statement in statements:
                db.execute(statement)
            return db.execute("SELECT guards.after_loading(%s) FROM guards.one", [name]).fetchone()[
                0
            ]
    except psycopg.Error as error:
        assert "permission denied" in str(error)
        return "refused"


def test_limits(guarded):
    for name, (own, lower, higher) in LIMITS.items():
        function = f"""CREATE FUNCTION pg_temp.f() RETURNS text LANGUAGE sql SET {name} = '{{}}'
                       AS $$ SELECT guards.after_loading('{name}') $$"""
        raising, lowering = f"SET {name} = '{higher}'", f"SET {name} = '{lower}'"
        for before in ([], [PARALLEL], ["SELECT guards.as_owner()"]):
            assert in_effect(guarded, name, *before, options=f"-c {name}={higher}") in (
                own,
                "refused",
            )
            assert in_effect(guarded, name, raising, *before) in (own, "refused")
        assert in_effect(guarded, name, raising, options=f"-c {name}={lower}") in (lower, "refused")
        assert in_effect(guarded, name, LOAD, raising, options=f"-c {name}={lower}") == "refused"
        assert in_effect(guarded, name, LOAD, raising) == "refused"
        assert in_effect(guarded, name, LOAD, function.format(higher)) == "refused"
        assert in_effect(guarded, name, LOAD, f"ALTER ROLE plain {raising}") == "refused"

        assert in_effect(guarded, name, options=f"-c {name}={lower}") == lower
        assert in_effect(guarded, name, lowering, LOAD, PARALLEL) == lower
        assert in_effect(guarded, name, LOAD, lowering, f"SET {name} = '{own}'") == own
        assert in_effect(guarded, name, user="postgres", options=f"-c {name}={higher}") == higher
        assert in_effect(guarded, name, raising, LOAD, PARALLEL, user="postgres") == higher


def test_what_a_superuser_grants(guarded):
    name, higher = "gpuxml.max_record_size", LIMITS["gpuxml.max_record_size"][2]
    with guarded.connect() as db:
        db.execute(f"""CREATE FUNCTION guards.roomy() RETURNS text LANGUAGE plpgsql SECURITY DEFINER
            SET {name} = '{higher}' AS $$ BEGIN RETURN guards.after_loading('{name}'); END $$""")
        with guarded.connect(user="plain") as plain:
            assert plain.execute("SELECT guards.roomy()").fetchone() == (higher,)
            assert plain.execute(f"SHOW {name}").fetchone() == (LIMITS[name][0],)
        db.execute(f"ALTER ROLE plain SET {name} = '{higher}'")
    assert in_effect(guarded, name) == higher
    assert (
        in_effect(guarded, name, LOAD, f"SET {name} = '1kB'", f"SET {name} = '{higher}'") == higher
    )


def test_allowed_devices_cannot_be_widened(guarded):
    name = "gpuxml.allowed_devices"
    assert in_effect(guarded, name) == in_effect(guarded, name, PARALLEL) == "cpu"
    for before in ([], [PARALLEL]):
        assert in_effect(guarded, name, *before, options=f"-c {name}=gpu") in ("", "refused")
        assert in_effect(guarded, name, f"SET {name} = gpu", *before) in ("cpu", "", "refused")
    assert in_effect(guarded, name, f"SET {name} = gpu", user="postgres") == "gpu"


def test_no_device_allowed_loads_no_driver(server):
    server.start("-c gpuxml.allowed_devices=", SHIM_AS_GPU="1")
    with server.connect() as db:
        db.execute(HEAVY)
        assert db.execute("SELECT type, auto FROM gpuxml_devices()").fetchall() == [("host", True)]
        assert db.execute("SELECT gpuxml_warm_up()").fetchall() == []
        for device in ("gpu", "cpu", "pthread"):
            with pytest.raises(Denied, match="allowed_devices"):
                db.execute(f"SET gpuxml.device = {device}; {LOAD}")
        assert "libpocl" not in Path(f"/proc/{db.info.backend_pid}/maps").read_text()
        assert not list(server.own_files.glob("order-*"))

        db.execute("SET gpuxml.allowed_devices = cpu")
        assert db.execute("SELECT type FROM gpuxml_devices()").fetchall() == [("host",)]
        with pytest.raises(Denied, match="allowed_devices"):
            db.execute(f"SET gpuxml.device = pthread; {LOAD}")
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            db.execute("SET gpuxml.allowed_devices = 'gpu, abacus'")


def test_memory_limit_holds_on_the_host():
    with connect("host") as db:
        db.execute("SET gpuxml.max_device_memory = '4MB'; SET gpuxml.allowed_devices = ''")
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match='on device "host"'):
            db.execute("SELECT gpu_html_text(repeat('x', 5000000))")
        lines = r"SELECT count(*) FROM gpu_tsv_rows(repeat(E'1\tword\n', 1000000)) t(a int, b text)"
        assert db.execute(lines).fetchall() == [(1000000,)]
        assert 0 < db.execute("SELECT held FROM gpuxml_devices()").fetchone()[0] <= 4 << 20
