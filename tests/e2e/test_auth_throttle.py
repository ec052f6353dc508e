"""Failed authentication: from nginx's log to the gate's 429, or to a drop in the kernel."""

import datetime
import json
import time

import pytest

from lab import eventually, log_line
from lab.fronts import APPLICATION_PORT, BEHIND_CDN, Visitor, guarded_nginx, start_application

LIMIT = 60
FORMAT = """log_format flagged '$remote_addr - $remote_user [$time_local] "$request" $status '
    '$body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for" '
    'auth=$sent_http_botguard_auth';"""


class Site:
    """An API behind nginx, whose log the daemon follows."""

    def __init__(self, lab, gate):
        start_application(lab)
        self.log = lab.directory / "flagged.log"
        settings = {"http": FORMAT, "access_log": f"{self.log} flagged",
                    "server": f"location / {{ proxy_pass http://127.0.0.1:{APPLICATION_PORT}; }}"}
        if gate:
            guarded_nginx(lab, **settings)
        else:
            lab.nginx(**settings)
        self.daemon = lab.botguard('profile = "api"\n' + (BEHIND_CDN if gate else ""),
                                   log=self.log).start()
        self.lines = 0

    def log_in(self, client, times=1, status=401, flag=None, forged=None):
        """Returns once the daemon has read nginx's lines about these attempts."""
        for attempt in range(times):
            headers = {"Want-Status": str(status)}
            headers |= {"Want-Auth": flag} if flag else {}
            headers |= {"X-Forwarded-For": forged % attempt} if forged else {}
            assert client.get("/login", method="POST", headers=headers) == status
        self.lines += times
        eventually(lambda: len(self.log.read_text().splitlines()) >= self.lines, "nginx's log")
        # The gate has counted those requests already, so a line of ours marks the place.
        counted = self.daemon.status()["requests"]
        with self.log.open("a") as log:
            log.write(log_line("127.0.0.1"))
        self.lines += 1
        self.daemon.await_requests(counted + 1)


@pytest.fixture
def site(lab):
    return Site(lab, gate=True)


def test_clients_behind_one_proxy_are_throttled_separately(lab, site):
    guesser, neighbour = Visitor(lab, "203.0.113.1"), Visitor(lab, "203.0.113.2")
    site.log_in(neighbour, LIMIT - 1)
    site.log_in(guesser, LIMIT // 2, forged="198.51.100.%d")
    site.log_in(guesser, LIMIT // 2, status=200, flag="failed")
    ends = datetime.datetime.fromisoformat(site.daemon.await_ban(guesser.address)["expires_at"])

    before = time.time()
    refusal = guesser.request("/login", headers={"X-Forwarded-For": "198.51.100.200"})
    assert (refusal.status, json.loads(refusal.body)) == (429, {"error": "auth_throttled"})
    wait = int(refusal.headers["Retry-After"])
    assert ends.timestamp() - time.time() <= wait < ends.timestamp() - before + 1.01 <= 62
    assert neighbour.get("/") == 200

    assert [guesser.get("/login") for _ in range(LIMIT)] == [429] * LIMIT
    assert len(site.daemon.json("list", "--all")) == 1


def test_an_expired_token_neither_counts_nor_clears(lab, site):
    client = Visitor(lab, "203.0.113.1")
    site.log_in(client, LIMIT - 1)
    site.log_in(client, 5, flag="expired")
    assert client.get("/") == 200
    site.log_in(client)
    site.daemon.await_ban(client.address)
    assert client.get("/") == 429


def test_a_success_clears(lab, site):
    client = Visitor(lab, "203.0.113.1")
    site.log_in(client, LIMIT - 1)
    site.log_in(client, status=200, flag="ok")
    site.log_in(client, LIMIT - 1)
    assert client.get("/") == 200


def test_without_a_gate_the_kernel_drops_until_the_oldest_failure_leaves(lab):
    site = Site(lab, gate=False)
    client = lab.client("203.0.113.1")
    oldest = int(time.time()) - 50
    with site.log.open("a") as log:
        log.write(log_line(client.address, "/login", 401, at=oldest) * (LIMIT - 1))
    client.offend("/login", headers={"Want-Status": "401"})

    ban = site.daemon.await_ban(client.address)
    assert datetime.datetime.fromisoformat(ban["expires_at"]).timestamp() == oldest + 60
    eventually(client.is_dropped, "the drop")
    assert lab.client("203.0.113.2").get("/") == 200
    eventually(lambda: not client.is_dropped(), "the throttle to end")
    assert time.time() >= oldest + 59
