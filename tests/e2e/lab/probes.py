"""Ways to see what a daemon has really done, quick enough to use thousands of times."""

import contextlib
import json
import math
import os
import random
import socket
import threading
import time

from .network import GATEWAY
from .tools import run

DENY_MAPS = ["deny_v4", "deny_v6", "deny_ranges_v4", "deny_ranges_v6"]
NEVER = 2**64 - 1


def seeded_random():
    """Set BOTGUARD_SEED to the number that a failed test printed, to make its choices again."""
    seed = int(os.environ.get("BOTGUARD_SEED") or random.randrange(2**32))
    print(f"BOTGUARD_SEED={seed}")
    return random.Random(seed)


def call(guard, command, **arguments):
    """One call on the control socket. Raises OSError if the daemon does not answer it."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(60)
        link.connect(str(guard.run_dir / "control.sock"))
        link.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
        with link.makefile() as answers:
            answer = answers.readline()
    if not answer.endswith("\n"):
        raise ConnectionResetError()
    answer = json.loads(answer)
    assert "error" not in answer, answer
    return answer


def order(guard, command, target, seconds=None):
    """Bans, unbans, allows or disallows. True if that had an effect."""
    length = None if seconds is None else round(seconds * 1000)
    answer = call(guard, command, targets=[target], length=length, force=False, reason="")
    return answer["count"] > 0


def map_entries(guard, *names):
    # One call each, since some of Debian 12's builds of bpftool fail at the end of a batch.
    dumps = [run("bpftool", "--json", "map", "dump", "pinned", guard.pins / name) for name in names]
    return [entry for dump in dumps for entry in json.loads(dump.stdout)]


def kernel_bans(guard):
    """The seconds left of each ban in the kernel's maps that has not lapsed, by target."""
    values = [entry["formatted"]["value"] for entry in map_entries(guard, *DENY_MAPS)]
    deadlines = {value["target"]: value["ban"]["expires_ns"] for value in values}
    now = time.monotonic_ns()
    return {target: math.inf if deadline == NEVER else (deadline - now) / 1e9
            for target, deadline in deadlines.items() if deadline > now}


class Doorway:
    """A UDP port on the server, which shows whose packets get in without waiting for a silence."""

    def __init__(self, lab, port=9000):
        self.lab, self.port = lab, port
        self.receiver = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        self.receiver.bind(("::", port))
        self.receiver.settimeout(30)

    def knock(self, address):
        client = self.lab.client(address)
        with client.socket(socket.SOCK_DGRAM) as sender:
            sender.sendto(address.encode(), (client.server, self.port))

    def admitted(self, addresses=()):
        """Who has got in, after each of `addresses` has tried."""
        # Sent from one processor, packets stay in order. The gateway's always gets in.
        processors = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(processors)})
        try:
            for address in (*addresses, GATEWAY):
                self.knock(address)
        finally:
            os.sched_setaffinity(0, processors)
        return set(iter(lambda: self.receiver.recv(100).decode(), GATEWAY))


@contextlib.contextmanager
def meanwhile(task, pause):
    """Calls `task` again and again on another thread, and raises what it raises."""
    finished, failures = threading.Event(), []

    def repeat():
        try:
            task()
            while not finished.wait(pause):
                task()
        except Exception as failure:
            failures.append(failure)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
    if failures:
        raise failures[0]
