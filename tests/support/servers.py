"""Real servers on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(*words, **options):
    """A Python module in a process group of its own, which is killed in the end."""
    process = subprocess.Popen([sys.executable, "-P", "-m", *map(str, words)], start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def serving(port, *words, **options):
    def answers():
        try:
            urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=60).close()
        except OSError:
            time.sleep(0.1)
            return False
        return True

    with running(*words, **options) as process:
        wait_until(answers, process)
        yield f"http://127.0.0.1:{port}"
