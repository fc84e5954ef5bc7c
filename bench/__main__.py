"""Runs benchmarks against the server that PGHOST names, which must be on this machine."""

import argparse
import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from bench import chart, results, workloads
from bench.framework import ROOT, SCHEMA, TARGETS, Bench, BenchError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", help=f"names or their first letters: {' '.join(sorted(TARGETS))}")
    add("--device", default=Bench.device, help="the value of gpuxml.device")
    add("--scale", type=float, default=Bench.scale, help="multiplies every workload's size")
    add("--sample", type=float, default=Bench.sample, help="the part that slow peers run on")
    add("--repeats", type=int, default=Bench.repeats, help="timed runs of each contender")
    add("--patience", type=float, default=Bench.patience, help="seconds after which not to repeat")
    add("--profile", action="store_true", help="adds what gpuxml.profile says of the last run")
    add("--seed", type=int, default=Bench.seed)
    add("--data", type=Path, help="a folder in which to keep generated files between runs")
    default = Path(os.environ.get("OUT", ROOT / "build")) / "bench.json"
    add("--json", type=Path, default=default, help="where results go, with a chart beside them")
    arguments = parser.parse_args()
    names = [
        name
        for prefix in arguments.targets or [""]
        for name in sorted(TARGETS)
        if name.startswith(prefix)
    ]
    if unknown := [p for p in arguments.targets if not any(name.startswith(p) for name in names)]:
        parser.error(f"no such target: {' '.join(unknown)}")
    # A cold case empties the kernel cache, which the others would have to fill again.
    arguments.targets = sorted(dict.fromkeys(names), key=lambda name: name.endswith("cold"))
    return arguments


def run_targets(bench: Bench, names: list[str], json: Path) -> list[str]:
    """Gives those that failed. Saves after each, so that a run cut short keeps its results."""
    [(server,)] = bench.execute("SHOW server_version")
    about = {
        "command": sys.argv[1:],
        "scale": bench.scale,
        "server": server,
        "cores": os.cpu_count(),
    }
    print(f"PostgreSQL {server}, {os.cpu_count()} cores, scale {bench.scale:g}")
    failed = []
    for bench.target in names:
        start = time.monotonic()
        for workload in TARGETS[bench.target]:
            try:
                workload(bench)
            except (BenchError, psycopg.Error, subprocess.CalledProcessError) as error:
                print(f"{bench.target:<4} FAILED: {error}")
                failed.append(bench.target)
        results.save(json, about, bench.results)
        print(f"({bench.target} took {time.monotonic() - start:.0f} s)", flush=True)
    return failed


def main() -> int:
    for module in pkgutil.iter_modules(workloads.__path__):
        importlib.import_module(f"{workloads.__name__}.{module.name}")
    options = vars(parse_arguments())
    names, json, kept = options.pop("targets"), options.pop("json"), options.pop("data")

    with tempfile.TemporaryDirectory(prefix="gpuxml-bench.") as temporary:
        Path(temporary).chmod(0o755)
        bench = Bench(Path(kept or temporary).resolve(), **options)
        bench.folder.mkdir(parents=True, exist_ok=True)
        bench.execute(
            "CREATE EXTENSION IF NOT EXISTS gpuxml SCHEMA public", f"CREATE SCHEMA {SCHEMA}"
        )
        try:
            failed = run_targets(bench, names, json)
        finally:
            bench.execute(f"DROP SCHEMA {SCHEMA} CASCADE")

    json.with_suffix(".svg").write_text(chart.draw(bench.results))
    met = [result.met for result in bench.results]
    print(f"{met.count(True)} met, {met.count(False)} missed, {len(failed)} failed; see {json}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
