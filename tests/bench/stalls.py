"""The longest wait at the gate, or from a log line to its drop, during bulk work"""

import contextlib
import http.client
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from harness.botguard import Botguard
from harness.frames import addresses
from harness.probe import Probe
from harness.processes import Word, require, wait_for
from harness.rows import Row, figure, percentile
from harness.sandbox import Options, Sandbox

GATE_PORT = 8417
GATE = f'gate.listen = "127.0.0.1:{GATE_PORT}"\n'
VISITOR = {"X-Forwarded-For": "127.0.0.1", "X-Forwarded-Uri": "/", "X-Forwarded-Method": "GET"}


def watch(name: str, botguard: Botguard, probe: Probe, work: Callable[[], object]) -> Row:
    """Asks the gate and offends by turns, for as long as `work` runs."""
    gate_ms, drop_ms = [], []
    began = time.monotonic()
    with (contextlib.closing(http.client.HTTPConnection("127.0.0.1", GATE_PORT, 30)) as gate,
          ThreadPoolExecutor() as pool):
        working = pool.submit(work)
        while True:
            asked = time.perf_counter()
            gate.request("GET", "/check", headers=VISITOR)
            with gate.getresponse() as answer:
                require(answer.status == 204, f"the gate answered {answer.status}")
            gate_ms.append((time.perf_counter() - asked) * 1e3)
            # `unban --all` may lift the ban before any packet has met it.
            drop_ms.append(probe.reaction_ms(botguard.log, repeat_after=0.01))
            if working.done():
                break
            time.sleep(0.003)
        working.result()
    return Row(name, [max(gate_ms + drop_ms)], "ms",
               f"gate {figure(max(gate_ms))}, drop {figure(max(drop_ms))}, "
               f"p99 {figure(percentile(drop_ms, 0.99))}; "
               f"took {figure(time.monotonic() - began)} s", at_most=50)


def measure(box: Sandbox, options: Options) -> Iterator[Row]:
    count = 100_000 if options.quick else 1_000_000
    listing = box.directory / "bans.txt"
    listing.write_text("\n".join(addresses(count)))
    link = box.link("wan")
    probe = Probe(box, link)
    botguard = Botguard(box, link, GATE)
    botguard.start()

    def ctl(*arguments: Word, times: int = 1) -> Callable[[], object]:
        return lambda: [subprocess.run(botguard.command(*arguments), stdout=subprocess.DEVNULL,
                                       check=True) for _ in range(times)]

    def purged() -> bool:
        with contextlib.closing(sqlite3.connect(botguard.database)) as database:
            return not database.execute(
                "SELECT 1 FROM IpDeny WHERE rule = 'manual' LIMIT 1").fetchone()

    yield watch(f"import of {count:,} bans", botguard, probe, ctl("ban", "--file", listing))
    require(botguard.status()["bans"] >= count, "not every ban was imported")
    yield watch("status", botguard, probe, ctl("status", times=30))
    yield watch("list", botguard, probe, ctl("--json", "list"))
    yield watch("unban --all", botguard, probe, ctl("unban", "--all"))

    botguard.stop()
    require(not purged(), "there is nothing left to purge")
    botguard.configure(GATE + 'bans.history = "1s"')
    time.sleep(1)
    botguard.start()
    yield watch("purge", botguard, probe, lambda: wait_for(purged, "the purge", 300, pause=0.2))
