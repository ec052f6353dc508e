"""Ten days of log against one, with new clients every day"""

from collections.abc import Iterator

from harness import logs
from harness.rows import Row, ratios, typical
from harness.sandbox import Options, Sandbox
from throughput import replay


def days(first: bytes, count: int) -> Iterator[bytes]:
    for day in range(count):
        moved = (b"\n" + first).replace(b"\n100.", b"\n%d." % (100 + day))[1:]
        yield moved.replace(b"[01/Mar/", b"[%02d/Mar/" % (1 + day))


def measure(box: Sandbox, options: Options) -> Iterator[Row]:
    lines = 200_000 if options.quick else 500_000
    day = b"".join(map(logs.combined, logs.one_day(lines)))
    one, ten = zip(*((replay(box, "-", days(day, 1)), replay(box, "-", days(day, 10)))
                     for _ in range(options.rounds)))
    short, long = ([cost.cpu_seconds for cost in costs] for costs in (one, ten))
    yield Row(f"CPU, {10 * lines:,} lines against {lines:,}", ratios(long, short), "x",
              f"{typical(long)} s against {typical(short)}", at_most=12)
    short, long = ([cost.peak_mib for cost in costs] for costs in (one, ten))
    yield Row("peak memory", ratios(long, short), "x",
              f"{typical(long)} MiB against {typical(short)}", at_most=1.5)
