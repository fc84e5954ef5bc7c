"""Fixtures for the Python tests. They talk to the server that PGHOST names; see with-cluster."""

import os
import shutil
import tempfile
from pathlib import Path

import psycopg
import pytest

# "shape" is the GPU form of the kernels on the CPU device.
DEVICES = os.environ.get("DEVICES", "host cpu shape").split()
SEED = int(os.environ.get("SEED", "1"))
CORPUS = Path(os.environ.get("CORPUS", Path(__file__).resolve().parents[2] / "shared/corpus"))

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus folder")


def connect(device=None, **parameters):
    connection = psycopg.connect(autocommit=True, client_encoding="UTF8", **parameters)
    connection.execute("SET TimeZone = 'UTC'")
    if device:
        name = "cpu" if device == "shape" else device
        connection.execute("SELECT set_config('gpuxml.device', %s, false)", [name])
        connection.execute(f"SET gpuxml.gpu_shape = {device == 'shape'}")
    return connection


@pytest.fixture(scope="session", autouse=True)
def extension():
    with connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS gpuxml")


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def db(device):
    """A new connection on each device in turn. Use temporary tables."""
    with connect(device) as connection:
        yield connection


@pytest.fixture
def server_folder():
    """A folder whose files the server can read."""
    folder = Path(tempfile.mkdtemp(prefix="gpuxml-files."))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)
