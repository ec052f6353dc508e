"""Under random commands, SQLite, memory and the kernel stay equal to a plain model."""

import dataclasses
import datetime
import ipaddress
import math
import time

import pytest

from lab import eventually
from lab.probes import Doorway, call, kernel_bans, order, seeded_random

STEPS = 200
# Few, and nested, so that commands often meet.
TARGETS = [ipaddress.ip_network(text) for text in (
    "203.0.113.1/32", "203.0.113.2/32", "203.0.113.70/32", "203.0.113.0/30", "203.0.113.0/26",
    "203.0.113.64/26", "203.0.113.0/24", "198.18.0.0/15",
    "2001:db8:100:1::1/128", "2001:db8:100:1::/112", "2001:db8:100:1::/64", "2001:db8:100:2::/64",
    "2001:db8:100::/61", "2001:db8:100::/48")]
CLIENTS = [
    "203.0.113.1", "203.0.113.2", "203.0.113.9", "203.0.113.70", "203.0.113.127", "203.0.113.128",
    "198.19.255.254", "198.51.100.7",
    "2001:db8:100:1::1", "2001:db8:100:1::2", "2001:db8:100:1:ffff::1", "2001:db8:100:2::1",
    "2001:db8:100:7::1", "2001:db8:100:8::1", "2001:db8:101::1"]
# Every length but this one outlasts the test, so the model is never in doubt.
BRIEF = 0.05
LENGTHS = [BRIEF, 3600, 7200, None]


def name_of(target):
    return str(target.network_address if target.num_addresses == 1 else target)


def lies_in(inner, outers):
    return any(inner.version == outer.version and inner.subnet_of(outer) for outer in outers)


def end_of(seconds):
    return math.inf if seconds is None else time.time() + seconds


def roughly(value):
    """Equal to the same times, give or take a slow machine."""
    return pytest.approx(value, abs=600, rel=0)


@dataclasses.dataclass
class Row:
    target: object
    ends: float
    lifted: bool = False

    def is_live(self):
        return not self.lifted and self.ends > time.time()


class Model:
    """Each command returns whether it has an effect."""

    def __init__(self):
        self.rows, self.entries = [], {}

    def whitelist(self):
        return {target: ends for target, ends in self.entries.items() if ends > time.time()}

    def ban(self, target, seconds):
        if lies_in(target, self.whitelist()):
            return False
        self.rows.append(Row(target, end_of(seconds)))
        return True

    def unban(self, target, _):
        live = [row for row in self.rows if row.target == target and row.is_live()]
        for row in live:
            row.lifted = True
        return bool(live)

    def allow(self, target, seconds):
        self.entries[target] = end_of(seconds)
        return True

    def disallow(self, target, _):
        return self.entries.pop(target, 0) > time.time()

    def in_force(self):
        rows = sorted(filter(Row.is_live, self.rows), key=lambda row: row.ends)
        return {row.target: row.ends for row in rows if not lies_in(row.target, self.whitelist())}

    def blocks(self, address):
        client = ipaddress.ip_network(address)
        return lies_in(client, self.in_force()) and not lies_in(client, self.whitelist())


def stored_end(row):
    return (row["expires_at"] or math.inf) / 1000


def stored_whitelist(guard):
    return {row["target"]: stored_end(row) for row in guard.rows("SELECT * FROM Whitelist")}


def listed(guard):
    return {ban["target"]: datetime.datetime.fromisoformat(ban["expires_at"]).timestamp()
            if ban["expires_at"] else math.inf for ban in call(guard, "list", cursor=0)["bans"]}


def compare(model, guard, doorway):
    assert [(row["target"], stored_end(row), row["lifted_at"] is not None)
            for row in guard.rows()] == [
        (name_of(row.target), roughly(row.ends), row.lifted) for row in model.rows]
    assert stored_whitelist(guard) == roughly(
        {name_of(target): ends for target, ends in model.whitelist().items()})

    in_force = {name_of(target): ends for target, ends in model.in_force().items()}
    assert listed(guard) == roughly(in_force)
    in_kernel = {target: end_of(left) for target, left in kernel_bans(guard).items()}
    assert in_kernel == roughly(in_force)

    blocked = set(filter(model.blocks, CLIENTS))
    assert {client for client in CLIENTS if call(guard, "why", target=client)["banned"]} == blocked
    assert set(CLIENTS) - doorway.admitted(CLIENTS) == blocked


def give_an_order(random, model, guard):
    command = random.choices(["ban", "unban", "allow", "disallow"], [6, 6, 2, 4])[0]
    held = {"unban": model.in_force(), "disallow": model.whitelist()}.get(command)
    target = random.choice(list(held) if held and random.random() < 0.7 else TARGETS)
    seconds = random.choice(LENGTHS) if command in ("ban", "allow") else None
    print(command, target, seconds)
    assert order(guard, command, str(target), seconds) == getattr(model, command)(target, seconds)
    if seconds == BRIEF:
        # The kernel's deadline may be a few milliseconds off the wall clock's.
        time.sleep(2 * BRIEF)
    if seconds == BRIEF and command == "allow":
        eventually(lambda: name_of(target) not in stored_whitelist(guard), "the entry to lapse")
        # Its answer waits for all that the lapse has set going.
        order(guard, "unban", "198.51.100.200")


def restart(random, guard):
    how = random.choice(["stop", "kill", "reboot", "resize"])
    print(how)
    guard.stop() if how == "stop" else guard.kill()
    if how == "reboot":
        guard.wipe_kernel()
    if how == "resize":
        guard.configure(xdp=f"max_bans = {random.randrange(100, 200)}",
                        toml=f"[identity]\nipv6_prefix = {random.choice([48, 64, 128])}")
    guard.start()


def test_the_database_memory_and_the_kernel_follow_the_model(lab):
    random, model, doorway = seeded_random(), Model(), Doorway(lab)
    guard = lab.botguard(xdp="max_bans = 100").start()
    for _ in range(STEPS):
        restart(random, guard) if random.random() < 0.1 else give_an_order(random, model, guard)
        compare(model, guard, doorway)
