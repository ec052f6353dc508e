"""Real servers' logs, read through `botguardctl parse` and held to another parser's reading."""

import datetime
import ipaddress
import json
import os

import pytest

from lab import ctl, ctl_json

# What botguard calls each value, and Filebeat's names for it.
FILEBEAT_NAMES = {
    "method": ["http.request.method"],
    "target": ["url.original"],
    "status": ["http.response.status_code"],
    "bytes": ["http.response.body.bytes", "http.response.bytes"],
    "host": ["destination.domain", "destination.ip"],
    "referer": ["http.request.referrer"],
    "user_agent": ["user_agent.original"],
}


def parse(path, **options):
    return [json.loads(line) for line in ctl("parse", path, **options).stdout.splitlines()]


def files(directory, pattern):
    found = sorted(directory.glob(pattern))
    assert found, f"nothing matches {pattern} in {directory}"
    return found


def count_lines(path):
    return sum(1 for line in path.read_bytes().split(b"\n") if line.strip())


def peer_of(event):
    """Filebeat believes a list's first public address. The peer is its last."""
    source = event.get("source.address", event.get("source.ip"))
    text = event.get("nginx.access.remote_ip_list", [source])[-1]
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        return None


def expected_from(event):
    expected = {"client": peer_of(event)}
    for ours, theirs in FILEBEAT_NAMES.items():
        for value in (event[name] for name in theirs if name in event):
            expected[ours] = None if value in ("-", "") else value
    if line := event.get("haproxy.http.request.raw_request_line"):
        expected["method"], expected["target"], _ = line.split()
    if stamp := event.get("@timestamp"):
        expected["time"] = datetime.datetime.fromisoformat(stamp)
    return expected


def test_every_format_agrees_with_filebeat(samples):
    for path in files(samples / "formats", "*/*-expected.json"):
        events = [event for event in json.loads(path.read_text())
                  if event["service.type"] != "haproxy" or "http.response.status_code" in event]
        requests = parse(str(path).removesuffix("-expected.json"))
        assert len(requests) == len(events), path
        for request, event in zip(requests, events):
            request["time"] = datetime.datetime.fromisoformat(request["time"])
            expected = expected_from(event)
            assert {name: request[name] for name in expected} == expected, path


@pytest.mark.parametrize("name, holding_no_request, unparsed", [
    ("caddy/lnav-caddy.log", 0, 0), ("haproxy/lnav-haproxy.log", 4, 0),
    ("apache/lnav-bad-line.log", 0, 1)])
def test_logs_without_an_expected_file(samples, name, holding_no_request, unparsed):
    path = samples / "formats" / name
    totals = ctl_json("replay", path)
    assert totals["unparsed"] == unparsed
    assert totals["requests"] == count_lines(path) - holding_no_request - unparsed


def test_every_captured_line_is_a_request_from_its_real_sender(samples):
    for path in files(samples / "captured", "*.log"):
        requests = parse(path)
        assert len(requests) == count_lines(path), path
        assert all(request["time"].startswith("2026-12-25T05:13:") for request in requests), path
        assert (requests[0]["target"], requests[0]["status"]) == ("/?a=1", 200), path
        assert requests[1]["target"] in ('/q"b\\c', "/q%22b%5Cc"), path
        assert requests[1]["user_agent"] in (None, 'a"b\\c d|e}f#g\tt'), path
        assert requests[-1]["target"].startswith("/longaaaa"), path

        clients = {request["target"]: request["client"] for request in requests}
        assert clients.pop("/v6") == "::1", path
        if path.name == "traefik-common-headers.log":
            # That line has the forwarded list and not the peer.
            assert clients.pop("/xff") == "198.51.100.3"
        assert set(clients.values()) == {"127.0.0.1"}, path


@pytest.mark.parametrize("name", [
    "apache-json", "caddy-json", "haproxy-httplog", "haproxy-json", "haproxy-syslog-rfc5424",
    "nginx-json", "nginx-main", "nginx-syslog-udp", "traefik-json"])
def test_a_trusted_proxys_forwarded_address_is_found(samples, name):
    environment = {**os.environ, "BOTGUARD_TRUSTED_PROXIES": "127.0.0.1"}
    requests = parse(samples / "captured" / f"{name}.log", env=environment)
    forwarded = [(request["target"], request["client"]) for request in requests
                 if request["client"] != request["peer"]]
    assert forwarded == [("/xff", "198.51.100.3")]


def test_real_sites_logs_are_read_almost_whole(samples):
    for path in files(samples / "logs", "*.log"):
        totals = ctl_json("replay", path)
        assert totals["lines"] == count_lines(path), path
        assert totals["requests"] >= 0.999 * totals["lines"], path
