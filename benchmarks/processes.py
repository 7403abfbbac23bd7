"""The time and memory of a command with all its workers."""

import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

import psutil


def command(folder, *words, until=lambda: False, **settings):
    """Seconds, and the peak in GB of memory that no file backs. The system can drop mapped files at any time."""
    changes = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    line = [sys.executable, "-P", "-m", "foldwise", *map(str, words), *changes]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = (process, *process.children(recursive=True))
            infos = [each.memory_info() for each in family]
            peak = max(peak, sum(info.rss - getattr(info, "shared", 0) for info in infos))
        if until():
            for each in family:
                each.kill()
            return time.perf_counter() - started, peak / 1e9
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(map(str, words))}")
    return time.perf_counter() - started, peak / 1e9


def server(folder, *words, route, body=None):
    """As `command`, until its first answer."""
    port = free_port()

    def answers():
        with suppress(urllib.error.URLError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}{route}", body).status == 200

    return command(folder, *words, "--port", port, until=answers)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
