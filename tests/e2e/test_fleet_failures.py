"""Whatever becomes of Redis, each host goes on, and all end with the same bans."""

import contextlib
import signal
import socket
import threading
import time

import pytest

from lab import eventually, log_line
from lab.redis import Cable, Redis, await_bans, await_state, member

BOT, OTHER, FRIEND = "203.0.113.9", "203.0.113.10", "198.51.100.7"
HASTY = 'timeout = "400ms"\n'
LOG = "{botguard}:1:log"


@pytest.fixture
def redis(lab):
    return Redis(lab)


@contextlib.contextmanager
def load(hosts):
    """Ordinary traffic on every host, which bans nobody."""
    done = threading.Event()

    def serve():
        turn = 0
        while not done.wait(0.05):
            turn += 1
            for host in hosts:
                host.serve("".join(log_line(f"198.19.{turn % 250}.{n + 1}") for n in range(50)))

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_hosts_go_on_under_load_through_every_failure_and_end_alike(lab, redis):
    cable = Cable(lab)
    hosts = [member(lab, "a", cable.url, HASTY).start(),
             *(member(lab, name, fleet=HASTY).start() for name in "bc")]
    failures = {
        "kill": (lambda: redis.process.kill(), redis.start),
        "freeze": (lambda: redis.process.signal(signal.SIGSTOP),
                   lambda: redis.process.signal(signal.SIGCONT)),
        "partition": (lambda: setattr(cable, "cut", True), lambda: setattr(cable, "cut", False)),
        "flush": (lambda: redis("FLUSHALL"), lambda: redis("FLUSHALL")),
    }
    banned = [BOT]
    hosts[1].ctl("ban", BOT)
    with load(hosts):
        for number, (name, (fail, mend)) in enumerate(failures.items()):
            await_bans(banned, *hosts)
            await_state("connected", *hosts)
            fail()
            hosts[0].ctl("unban", banned.pop())
            for index, host in enumerate(hosts):
                banned.append(f"198.18.{number * 3 + index}.1")
                host.serve(log_line(banned[-1], "/.env", 404))
                host.await_ban(banned[-1])
            if name != "flush":
                assert "goes on alone" in hosts[0].await_warning("Redis is out of use")
            mend()
        await_bans(banned, *hosts)
    eventually(lambda: [len(host.rows()) for host in hosts] == [13] * 3, "one row for each ban")
    assert all(host.status()["fleet"]["events_summed"] > 0 for host in hosts)


@pytest.mark.parametrize("lifter_first", [True, False])
def test_a_lifted_ban_does_not_come_back_by_way_of_an_empty_redis(lab, redis, lifter_first):
    holder, lifter = (member(lab, name).start() for name in ("holder", "lifter"))
    holder.ctl("ban", BOT)
    holder.ctl("allow", FRIEND)
    lifter.await_ban(BOT)
    eventually(lambda: lifter.rows("SELECT * FROM Whitelist"))
    redis.process.kill()
    lifter.ctl("unban", BOT)
    lifter.ctl("disallow", FRIEND)
    lifter.ctl("ban", OTHER)
    for host in (holder, lifter):
        host.kill()

    redis.start()
    for host in (lifter, holder) if lifter_first else (holder, lifter):
        await_state("connected", host.start())
    await_bans([OTHER], holder, lifter)
    eventually(lambda: not holder.rows("SELECT * FROM Whitelist"))
    assert [row["target"] for row in lifter.rows()] == [BOT, OTHER]

    holder.ctl("ban", BOT)
    await_bans([BOT, OTHER], holder, lifter)


@pytest.mark.parametrize("kept", [0, 1])
def test_a_host_notices_what_was_trimmed_before_it_could_read_it(lab, redis, kept):
    a, slow = (member(lab, name, fleet='timeout = "30s"').start() for name in ("a", "slow"))
    await_state("connected", a, slow)
    slow.process.signal(signal.SIGSTOP)
    # The first answers the read that was already waiting.
    targets = [f"203.0.113.{n}" for n in range(1, 4)]
    for sent, target in enumerate(targets, 1):
        a.ctl("ban", target)
        eventually(lambda: a.status()["fleet"]["sent"] == sent)
    redis("XTRIM", LOG, "MAXLEN", kept)
    slow.process.signal(signal.SIGCONT)
    await_bans(targets, slow)
    assert slow.status()["fleet"]["connections"] == 1 and slow.status()["fleet"]["sent"] == 0


def test_a_frozen_redis_holds_up_neither_detection_nor_shutdown(lab, redis):
    host = member(lab, "a", fleet='timeout = "30s"').start()
    await_state("connected", host)
    redis.process.signal(signal.SIGSTOP)
    host.serve("".join(log_line(f"198.19.{n // 250}.{n % 250}") for n in range(25_000))
               + log_line(BOT, "/.env", 404))
    host.await_ban(BOT)
    assert host.status()["fleet"]["events_dropped"] > 0
    began = time.monotonic()
    host.stop()
    assert time.monotonic() - began < 10, "it waited for Redis"


def test_a_server_that_is_no_redis_is_named_as_such(lab):
    with socket.create_server(("127.0.0.1", 6379)) as server:
        host = member(lab, "a", fleet='timeout = "30s"').start()
        with server.accept()[0] as connection:
            connection.sendall(b"*2000000000\r\n")
            host.await_warning("check that the URL names a Redis")


def test_failing_closed_turns_away_all_but_the_whitelist(lab, redis):
    host = member(lab, "a", fleet='on_failure = "closed"\ntimeout = "30s"',
                  toml=f'[whitelist]\naddresses = ["{FRIEND}"]\n[gate]\nlisten = "127.0.0.1:8417"')
    await_state("connected", host.start())

    def ask(client):
        with socket.create_connection(("127.0.0.1", 8417)) as gate:
            gate.sendall(f"GET /check HTTP/1.1\r\nHost: h\r\nX-Forwarded-For: {client}\r\n"
                         "X-Forwarded-Uri: /\r\n\r\n".encode())
            return int(gate.recv(100).split()[1])

    assert ask(OTHER) < 300
    redis.process.kill()
    host.await_warning("the gate answers 503")
    assert ask(OTHER) == 503 and ask(FRIEND) < 300 and host.status()["fleet"]["closed"]
    redis.start()
    eventually(lambda: ask(OTHER) < 300)
