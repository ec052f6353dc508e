"""The mirror beside one nginx worker, which serves wrk as fast as it can"""

import re
import time
from collections.abc import Iterator

from harness.botguard import Botguard
from harness.logs import BROWSERS
from harness.processes import cpu_seconds, require, run, wait_for
from harness.rows import Row, typical
from harness.sandbox import Options, Sandbox

NGINX = """
daemon off;
master_process off;
pid {root}/nginx.pid;
events {{}}
http {{
    access_log off;
    server {{ listen 127.0.0.1:80; root {root}; }}
}}
"""
# The forwarded client makes the rules run, which they would not for the host's own address.
MIRROR = """
identity.trusted_proxies = ["127.0.0.1"]
[[source]]
type = "mirror"
interface = "lo"
ports = [80]
"""


def measure(box: Sandbox, options: Options) -> Iterator[Row]:
    (box.directory / "site.css").write_text("body { margin: 2em }\n")
    (box.directory / "nginx.conf").write_text(NGINX.format(root=box.directory))
    nginx = box.spawn("nginx", "nginx", "-e", "stderr", "-c", box.directory / "nginx.conf")
    wait_for((box.directory / "nginx.pid").exists, "nginx", seconds=10)
    botguard = Botguard(box, box.link("wan"), MIRROR)
    botguard.start()

    def counters() -> tuple[float, float, float]:
        return (botguard.status()["requests"], cpu_seconds(botguard.process.pid),
                cpu_seconds(nginx.pid))

    seconds = 1 if options.quick else 3
    shares, seen, rates = [], [], []
    for number in range(options.rounds):
        before = counters()
        report = run("wrk", "-t1", "-c32", f"-d{seconds}s", "-H", f"User-Agent: {BROWSERS[0]}",
                     "-H", f"X-Forwarded-For: 198.51.{number}.7", "http://127.0.0.1/site.css")
        require("Non-2xx" not in report, "nginx did not serve the file")
        time.sleep(0.5)
        judged, ours, theirs = (late - early for late, early in zip(counters(), before))
        served = int(re.findall(r"(\d+) requests in", report)[0])
        shares.append(ours / theirs)
        # wrk does not count the requests that are under way when it stops.
        seen.append(min(100, 100 * judged / served))
        rates.append(served / seconds)
    yield Row("requests seen, in the worst round", [min(seen)], "%",
              f"of {typical(rates)} a second", at_least=100)
    yield Row("CPU, as a multiple of nginx's", shares, "x", at_most=0.25)
