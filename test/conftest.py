"""Fixtures for the Python tests. They talk to the server that PGHOST names; see with-cluster."""

import os
import re
import shutil
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
from psycopg.pq import TransactionStatus

ROOT = Path(__file__).resolve().parents[1]

# "shape" is the GPU form of the kernels on the CPU device.
DEVICES = os.environ.get("DEVICES", "host cpu shape").split()
SEED = int(os.environ.get("SEED", "1"))
CORPUS = Path(os.environ.get("CORPUS", ROOT.parent / "shared/corpus"))

NO_CORPUS = f"conformance is not tested: there is no corpus at {CORPUS}; set CORPUS to its folder"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason=NO_CORPUS)


def has_icu(connection):
    """Some builds lack ICU, and from PostgreSQL 16 on still list its collation "unicode"."""
    return connection.execute("SELECT FROM pg_collation WHERE collname = 'und-x-icu'").rowcount > 0


def configure(connection, device):
    connection.execute("SET TimeZone = 'UTC'")
    if device:
        name = "cpu" if device == "shape" else device
        connection.execute("SELECT set_config('gpuxml.device', %s, false)", [name])
        connection.execute(f"SET gpuxml.gpu_shape = {device == 'shape'}")
    return connection


def connect(device=None, **parameters):
    return configure(psycopg.connect(autocommit=True, client_encoding="UTF8", **parameters), device)


def sql_blocks(page):
    """A page's SQL examples, except those under a line `<!-- not run -->`."""
    pattern = r"(<!-- not run -->\s*)?^ *```sql\n(.*?)^ *```"
    blocks = re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [block for skipped, block in blocks if not skipped]


@pytest.fixture(scope="session", autouse=True)
def extension():
    with connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS gpuxml")


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="module")
def kept_connections():
    """By device. Starting a driver takes longer than most tests, so a file's tests share that."""
    kept = {}
    yield kept
    for connection in kept.values():
        connection.close()


@pytest.fixture
def db(device, kept_connections):
    """A fresh session on each device in turn. Use temporary tables."""
    connection = kept_connections.pop(device, None) or connect(prepare_threshold=None)
    yield configure(connection, device)
    if device == "host" or connection.info.transaction_status != TransactionStatus.IDLE:
        connection.close()
        return
    connection._notice_handlers.clear()
    connection.execute("DISCARD ALL")
    kept_connections[device] = connection


@pytest.fixture
def new_backend(device):
    """As `db`, in a process that has run nothing yet."""
    with connect(device) as connection:
        yield connection


@pytest.fixture
def server_folder():
    """A folder whose files the server can read."""
    folder = Path(tempfile.mkdtemp(prefix="gpuxml-files."))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def new_database():
    """A function that creates an empty database and gives its name."""
    names = []
    with connect() as connection:

        def create(encoding="UTF8"):
            names.append(f"test_{uuid.uuid4().hex}")
            connection.execute(
                f"CREATE DATABASE {names[-1]} ENCODING {encoding} LOCALE 'C' TEMPLATE template0"
            )
            return names[-1]

        yield create
        for name in names:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def spare_cluster():
    from driver.server import Server  # which imports this module

    if "cpu" not in DEVICES:
        pytest.skip("these tests need PoCL and a C compiler")
    cluster = Server()
    yield cluster
    shutil.rmtree(cluster.folder)


@pytest.fixture
def server(spare_cluster):
    """A second server, not yet started. The test fails if one of its backends crashes."""
    yield spare_cluster
    spare_cluster.stop()
