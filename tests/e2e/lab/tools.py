import os
import pathlib
import shutil
import signal
import subprocess
import time

import pytest

REPOSITORY = pathlib.Path(__file__).resolve().parents[3]
BUILD = pathlib.Path(os.environ.get("BOTGUARD_BUILD", REPOSITORY / "build"))
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"

os.environ["PATH"] += ":/usr/sbin:/sbin"


def need(condition, reason):
    """Skips the test unless `condition` holds. In CI it fails instead."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(name):
    need(shutil.which(name), f"needs {name}; scripts/test installs it")
    return shutil.which(name)


def run(*command, check=True, timeout=120, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="backslashreplace", timeout=timeout, **options)
    assert not check or done.returncode == 0, f"{command}: {done.returncode}\n{done.stderr}"
    return done


def eventually(probe, what="the condition", seconds=30):
    """Returns what `probe` returns, as soon as that is true."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)
    return value


def log_line(client, target="/", status=200, at=None, method="GET", referer="-", agent=BROWSER):
    """One line of a combined log, stamped now unless `at` gives seconds since 1970."""
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(at))
    return (f'{client} - - [{stamp}] "{method} {target} HTTP/1.1" {status} 153 '
            f'"{referer}" "{agent}"\n')


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command, output, **options):
        self.output = output
        with open(output, "ab") as sink:
            self.popen = subprocess.Popen([str(word) for word in command], stdout=sink, stderr=sink,
                                          stdin=subprocess.DEVNULL, process_group=0,
                                          **options)
        self.pid = self.popen.pid

    def running(self):
        return self.popen.poll() is None

    def text(self):
        return self.output.read_text(errors="backslashreplace")

    def signal(self, number):
        self.popen.send_signal(number)

    def stop(self):
        """Asks it to end, and returns its exit status."""
        self.signal(signal.SIGTERM)
        return self.popen.wait(30)

    def kill(self):
        if self.running():
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait(30)
