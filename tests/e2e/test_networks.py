"""With an .mmdb, bans name their autonomous system, and rules can count per AS."""

import os
import random

import pytest

from lab import BUILD, eventually, log_line, run
from lab.mmdb import geolite, ipinfo, mmdb, write_mmdb

SCANNER = "203.0.113.9"
PER_AS = """
[[rule]]
name = "busy-as"
per = "as"
limit = 9
window = "1h"
action = "ban"
"""


def networks(record=geolite, name="Example Hosting"):
    return {"203.0.113.0/24": record(64500, name), "198.18.0.0/16": record(64500, name),
            "2001:db8:100::/48": record(4_200_000_000, "Six"),
            "198.51.100.0/24": record(64501, "Homes")}


@pytest.fixture
def database(scratch):
    return write_mmdb(scratch / "as.mmdb", networks())


def start(lab, database, rules=""):
    log = lab.directory / "access.log"
    log.touch()
    return lab.botguard(f'{rules}[lookup]\nas_database = "{database}"', log=log).start()


def send(guard, clients, *request):
    before = guard.status()["requests"]
    with open(guard.settings["log"], "a") as log:
        log.writelines(log_line(client, *request, agent="curl/8") for client in clients)
    guard.await_requests(before + len(clients))


def network_of(guard, address):
    answer = guard.json("why", address)
    return answer.get("as_number"), answer.get("as_name")


@pytest.mark.parametrize("record", [geolite, ipinfo])
def test_list_why_and_suggestions_name_the_as(lab, database, record):
    guard = start(lab, write_mmdb(database, networks(record)))
    send(guard, [f"203.0.113.{last}" for last in range(6, 10)], "/.env", 404)

    for command in (["list"], ["why", SCANNER], ["status"]):
        assert "AS64500 Example Hosting" in guard.ctl(*command).stdout, command
    [suggestion] = guard.status()["suggestions"]
    assert (suggestion["target"], suggestion["as_number"]) == ("203.0.113.0/24", 64500)
    assert network_of(guard, "2001:db8:100::5") == (4_200_000_000, "Six")
    assert network_of(guard, "198.19.0.1") == network_of(guard, "2001:db8:101::") == (None, None)


def test_a_rule_counts_over_all_the_networks_of_an_as(lab, database):
    guard = start(lab, database, PER_AS)
    send(guard, [f"198.19.{third}.1" for third in range(20)])
    send(guard, [f"198.18.{third}.1" for third in range(9)] + ["198.51.100.1"] * 9)
    assert not guard.bans()

    send(guard, [SCANNER])
    assert list(guard.bans()) == ["203.0.113.0/24"]
    assert "from AS64500" in guard.bans()["203.0.113.0/24"]["reason"]
    eventually(lab.client("203.0.113.200").is_dropped)


def test_the_file_may_be_replaced_overwritten_truncated_or_removed(lab, database):
    guard = start(lab, database, PER_AS)

    def await_name(name):
        eventually(lambda: network_of(guard, SCANNER) == (64500, name), name)
        eventually(lambda: not any("AS database" in line for line in guard.status()["warnings"]))

    write_mmdb(lab.directory / "new", networks(name="Renamed")).replace(database)
    await_name("Renamed")
    for name, spoil in [("A", lambda: os.truncate(database, 0)), ("B", database.unlink),
                        ("C", lambda: os.truncate(database, database.stat().st_size - 40))]:
        write_mmdb(database, networks(name=name))
        await_name(name)
        spoil()
        assert network_of(guard, SCANNER) == (64500, name)
        guard.await_warning("the last good AS database stays in use")
        assert network_of(guard, SCANNER) == (64500, name)

    guard.configure(toml="")
    guard.ctl("reload")
    assert network_of(guard, SCANNER) == (None, None)


def test_odd_records_are_harmless(lab, database):
    guard = start(lab, write_mmdb(database, {
        "198.18.0.0/24": geolite(1, "\x1b[2J\nEvil"), "198.18.1.0/24": geolite(0, "Unrouted"),
        "198.18.2.0/24": geolite(2, 7), "198.18.3.0/24": {"asn": "ASX"}, "198.18.4.0/24": "text"}))
    assert [network_of(guard, f"198.18.{third}.1") for third in range(5)] == [
        (1, r"\x1B[2J\x0AEvil"), (None, None), (2, ""), (None, None), (None, None)]


def check(scratch, path):
    (scratch / "botguard.toml").write_text(f'[lookup]\nas_database = "{path}"')
    return run(BUILD / "botguardd", "--config", scratch / "botguard.toml", "--check", check=False)


@pytest.mark.parametrize("make, words", [
    (lambda path: None, "No such file"),
    (lambda path: path.touch(), "not a file of 1 byte"),
    (os.mkfifo, "not a file of 1 byte"),
    (lambda path: path.write_text("<html>Forbidden</html>"), "not a whole .mmdb"),
    (lambda path: path.write_bytes(mmdb(networks())[900:]), "not a whole .mmdb"),
    (lambda path: write_mmdb(path, {"198.18.0.0/16": {"city": "Delft"}}, kind="City"),
     "'City' database holds no AS numbers"),
])
def test_a_bad_file_is_one_line_under_check(scratch, make, words):
    make(scratch / "as.mmdb")
    done = check(scratch, scratch / "as.mmdb")
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert words in line and "botguard.toml:2" in line and "as.mmdb" in line


def test_a_damaged_file_is_taken_or_refused_but_never_a_crash(scratch, database):
    whole, chance, outcomes = database.read_bytes(), random.Random(1), set()
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        database.write_bytes(damaged)
        outcomes.add(check(scratch, database).returncode)
    assert outcomes == {0, 2}
