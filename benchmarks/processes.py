"""The time and memory of a command with all its workers."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def measured(folder, *words):
    """Seconds, and the peak in GB of memory that no file backs. The system can drop mapped files at any time."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-P", *map(str, words)], cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            infos = [each.memory_info() for each in (process, *process.children(recursive=True))]
            peak = max(peak, sum(info.rss - getattr(info, "shared", 0) for info in infos))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(map(str, words))}")
    return time.perf_counter() - started, peak / 1e9


def command(folder, *words, **settings):
    changes = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return measured(folder, "-m", "foldwise", *words, *changes)
