"""A second server, for tests that need their own environment or that might crash it."""

import ctypes
import mmap
import os
import pwd
import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from conftest import ROOT, connect

NOBODY = pwd.getpwnam("nobody")
AS_SERVER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid} if os.geteuid() == 0 else {}


class Control(ctypes.Structure):
    """See shim.c."""

    _fields_ = [
        (name, ctypes.c_int64)
        for name in "pid calls_to_go allocations_to_go capacity max_allocation events bytes "
        "peak_bytes largest_buffer launches damage damaged_size holds_kernels "
        "holds_starts holds_compiles compiles compiler_pid version".split()
    ] + [("failed", ctypes.c_char * 32)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


class Server:
    """Runs the programs on PATH, which with-cluster points at its private installation."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gpuxml-server."))
        self.log = self.folder / "log"
        self.own_files = self.folder / "data/base/pgsql_tmp.gpuxml"
        subprocess.run(["make", "-s", "-C", ROOT, "build/shim.so"], check=True)
        shutil.copy(ROOT / "build/shim.so", self.folder)
        with (self.folder / "control").open("w+b") as file:
            file.truncate(ctypes.sizeof(Control))
            self.control = Control.from_buffer(mmap.mmap(file.fileno(), 0))
        if AS_SERVER:
            for path in (self.folder, *self.folder.iterdir()):
                shutil.chown(path, **AS_SERVER)
        self.run("initdb -D data -A trust -E UTF8 --locale=C -U postgres --no-sync".split())

    def run(self, command, **environment):
        """An environment variable given as None is unset."""
        merged = os.environ | {"HOME": self.folder} | environment
        merged = {name: str(value) for name, value in merged.items() if value is not None}
        subprocess.run(
            command, env=merged, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **AS_SERVER
        )

    def start(self, options="", **environment):
        """The server has measured nothing yet."""
        shutil.rmtree(self.own_files, ignore_errors=True)
        ctypes.memset(ctypes.byref(self.control), 0, ctypes.sizeof(Control))
        shim = {"LD_PRELOAD": self.folder / "shim.so", "SHIM_CONTROL": self.folder / "control"}
        options = f"-k {self.folder} -c listen_addresses= -c fsync=off {options}"
        self.run([*"pg_ctl start -D data -l log -w -o".split(), options], **shim | environment)
        with self.connect() as db:
            db.execute("CREATE EXTENSION IF NOT EXISTS gpuxml")
        return self

    def stop(self):
        """Waits for backends to leave in their own way, and fails if one of them crashed."""
        if (self.folder / "data/postmaster.pid").exists():
            self.run("pg_ctl stop -D data -m fast -t 300".split())
            log = self.log.read_text(errors="replace")
            self.log.unlink()
            assert not re.search("PANIC|terminated by signal|exited with exit code [2-9]", log), log

    def connect(self, device=None, **parameters):
        """Nothing is prepared, because a kept plan holds the results of immutable calls."""
        return connect(device, host=str(self.folder), prepare_threshold=None, **parameters)

    def watched(self, device=None):
        """A new connection, on which the shim's watch starts afresh."""
        db = self.connect(device)
        ctypes.memset(ctypes.byref(self.control), 0, Control.holds_starts.offset)
        self.control.failed = b""
        self.control.pid = db.info.backend_pid
        return db

    def forget_binaries(self):
        """Makes the driver seem new. PoCL's own cache stays, so compiling again is quick."""
        self.control.version = random.randrange(1, 1 << 62)

    def plant_costs(self, **ratios):
        """As if the server had measured these times for every program, by type of device."""
        self.run(["mkdir", "-p", self.own_files])
        for source in ROOT.glob("kernels/*/*.cl"):
            for kind, ratio in ratios.items():
                for threads in range(1, 17) if kind == "host" else [0]:
                    name = f"cost-{source.parent.name}_{source.stem}-{kind}-{threads}"
                    (self.own_files / name).write_text(str(ratio))
