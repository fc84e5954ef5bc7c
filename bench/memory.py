"""A backend's private memory. The kernel keeps no peak of it, so a thread samples it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SAMPLE_SECONDS = 0.01


def private_mb(pid: int) -> float | None:
    """Resident anonymous memory, which leaves out shared buffers. None if /proc does not say."""
    for name, key in (("status", "RssAnon:"), ("smaps", "Anonymous:")):
        try:
            lines = Path(f"/proc/{pid}/{name}").read_text().splitlines()
        except OSError:
            continue
        if sizes := [int(line.split()[1]) for line in lines if line.startswith(key)]:
            return sum(sizes) / 1024
    return None


@contextmanager
def sampled(pid: int) -> Iterator[list[float]]:
    """Gives a list that fills with samples while the block runs."""
    samples: list[float] = []
    done = threading.Event()

    def watch() -> None:
        while (size := private_mb(pid)) is not None:
            samples.append(size)
            if done.wait(SAMPLE_SECONDS):
                break

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
