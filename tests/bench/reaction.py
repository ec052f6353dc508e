"""From the offending log line to the first dropped packet"""

import itertools
import multiprocessing
import pathlib
import random
import statistics
import time
from collections.abc import Callable, Iterator

from harness import fail2ban, logs
from harness.botguard import Botguard
from harness.probe import Probe
from harness.processes import require
from harness.rows import Row, figure, percentile, typical
from harness.sandbox import Options, Sandbox

LINES_A_SECOND = 50_000
LINES_A_WRITE = 50
LONGEST_LOAD = 120


def write_load(log: pathlib.Path, hits: list[logs.Hit]) -> None:
    """The made-up site's day, speeded up, and with new clients each time round."""
    timeless = [logs.combined(hit._replace(at=0, client="NET" + hit.client[3:])) for hit in hits]
    writes = [b"".join(timeless[first:first + LINES_A_WRITE])
              for first in range(0, len(hits), LINES_A_WRITE)]
    epoch, began = logs.stamp(0).encode(), time.time()
    with open(log, "ab", buffering=0) as file:
        for number in itertools.count():
            due = began + number * LINES_A_WRITE / LINES_A_SECOND
            if due > began + LONGEST_LOAD:
                return
            time.sleep(max(0, due - time.time()))
            lap, index = divmod(number, len(writes))
            lines = writes[index].replace(b"NET.", b"%d." % (130 + lap))
            file.write(lines.replace(epoch, logs.stamp(int(due)).encode()))


def sample(react: Callable[[], float], count: int, longest_pause: float) -> list[float]:
    """Random pauses keep the offences out of step with any timer."""
    samples = []
    for _ in range(count):
        time.sleep(random.uniform(0, longest_pause))
        samples.append(react())
    return samples


def measure(box: Sandbox, options: Options) -> Iterator[Row]:
    link = box.link("wan")
    probe = Probe(box, link)

    peer = fail2ban.Fail2ban(box)
    peer.start()
    probe.reaction_ms(peer.log, fail2ban.OFFENCE)  # It makes its set at the first ban.
    theirs = sample(lambda: probe.reaction_ms(peer.log, fail2ban.OFFENCE),
                    5 if options.quick else 21, longest_pause=1)
    peer.stop()

    botguard = Botguard(box, link)
    botguard.start()

    def rounds(count: int) -> list[list[float]]:
        return [sample(lambda: probe.reaction_ms(botguard.log), count, longest_pause=0.02)
                for _ in range(options.rounds)]

    medians = [statistics.median(each) for each in rounds(50)]
    yield Row("median, times faster than fail2ban",
              [statistics.median(theirs) / median for median in medians], "x",
              f"{typical(medians)} ms against {typical(theirs)} "
              f"({figure(min(theirs))}-{figure(max(theirs))})", at_least=300)

    load = multiprocessing.Process(target=write_load, args=(botguard.log, logs.one_day(200_000)))
    load.start()
    box.cleanup.callback(load.kill)
    botguard.await_requests(LINES_A_SECOND)
    before, began = botguard.status()["requests"], time.monotonic()
    loaded = rounds(150 if options.quick else 400)
    rate = (botguard.status()["requests"] - before) / (time.monotonic() - began)
    require(rate > 0.9 * LINES_A_SECOND, f"the load was only {figure(rate)} lines a second")
    yield Row(f"p99 under {LINES_A_SECOND:,} lines a second",
              [percentile(each, 0.99) for each in loaded], "ms",
              f"median {typical(sum(loaded, []))} ms", at_most=10)
