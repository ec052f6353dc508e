"""Least privilege, systemd's protocol, and the commands that set up and check a host."""

import contextlib
import json
import os
import pathlib
import socket
import sqlite3
import tomllib

import pytest

from lab import BUILD, INTERFACE, ctl, eventually, log_line, network, run

BOT, READER = "203.0.113.9", "198.51.100.7"
DAC_READ_SEARCH, NET_ADMIN, PERFMON, BPF = 2, 12, 38, 39


def thread_statuses(pid):
    return [dict(line.split(":\t", 1) for line in (task / "status").read_text().splitlines()
                 if ":\t" in line) for task in pathlib.Path(f"/proc/{pid}/task").iterdir()]


def test_it_runs_as_its_own_user_with_only_what_it_needs(lab):
    site = lab.nginx()
    guard = lab.botguard(log=site.log).start()
    guard.ctl("ban", "203.0.113.1")
    guard.configure(toml='user = "nobody"')
    guard.restart()

    wanted = sum(1 << capability for capability in (DAC_READ_SEARCH, NET_ADMIN, PERFMON, BPF))
    for status in thread_statuses(guard.process.pid):
        assert status["Uid"].split() == ["65534"] * 4 and status["NoNewPrivs"] == "1"
        assert int(status["CapPrm"], 16) == wanted and int(status["CapBnd"], 16) == 0

    site.log.rename(site.log.with_suffix(".log.1"))
    site.log.touch(mode=0o600)
    site.reopen_logs()
    guard.configure(xdp="max_bans = 5000")
    guard.ctl("reload")
    network.ip(f"link delete {INTERFACE}")
    network.connect(lab.outside)
    eventually(lab.client("203.0.113.1").is_dropped, "XDP to be attached again")
    lab.client(BOT).offend()
    guard.await_ban(BOT)
    assert BOT in site.log.read_text()


def test_a_reload_cannot_win_back_a_capability(lab):
    guard = lab.botguard(interfaces=[]).start()
    assert not int(thread_statuses(guard.process.pid)[0]["CapPrm"], 16) & 1 << BPF
    guard.configure(interfaces=[INTERFACE])
    assert "restart botguardd" in guard.ctl("reload", check=False).stderr


def test_systemd_hears_that_it_is_ready_alive_and_stopping(lab):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(lab.directory / "notify"))
        manager.settimeout(30)
        guard = lab.botguard()
        process = lab.spawn(*guard.command(), env={
            **os.environ, "NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "900000"})
        eventually(lambda: manager.recv(100) == b"READY=1")
        assert guard.status()["mode"] == "enforce"
        assert manager.recv(100) == b"WATCHDOG=1"
        process.stop()
        eventually(lambda: manager.recv(100) == b"STOPPING=1")


def test_a_banned_client_that_is_still_served_is_reported(lab):
    site = lab.nginx(port=8080)
    guard = lab.botguard(log=site.log, xdp="only_ports = [80]").start()
    guard.ctl("ban", BOT)
    assert lab.client(BOT).get("/", port=8080) == 200
    guard.await_requests(1)
    assert guard.status()["served_while_banned"] == 0, "it may have been under way at the ban"

    eventually(lambda: lab.client(BOT).get("/", port=8080)
               and guard.status()["served_while_banned"])
    assert "only_ports" in guard.await_warning("still being served")
    eventually(lambda: "still being served" in guard.process.text())


def examine(guard):
    done = guard.ctl("--json", "doctor", check=False)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return {row["check"]: row for row in sorted(report["checks"], key=lambda row: row["result"] ==
                                                "FAIL")}


def failures(checks):
    return {name: row["text"] for name, row in checks.items() if row["result"] == "FAIL"}


def test_doctor_passes_a_sound_host_and_finds_each_fault(lab):
    site = lab.nginx()
    guard = lab.botguard(log=site.log)
    assert "start botguardd" in failures(examine(guard))["daemon"]

    guard.start().ctl("ban", BOT, "198.18.0.0/16", "2001:db8:100::/48", "--for", "1h")
    lab.client(READER).get("/")
    guard.await_requests(1)
    checks = examine(guard)
    assert not failures(checks) and {"kernel", "xdp", "test frame", "sources"} <= set(checks)
    assert "3 targets" in checks["maps"]["text"]

    with contextlib.closing(sqlite3.connect(guard.database)) as database, database:
        database.execute("UPDATE IpDeny SET expires_at = NULL WHERE target = ?", [BOT])
    with open(site.log, "a") as log:
        log.write(log_line("104.16.0.1") * 20)
    guard.await_requests(21)
    found = failures(examine(guard))
    assert set(found) == {"maps", "clients"}
    assert BOT in found["maps"] and "trusted_proxies" in found["clients"]


def test_top_shows_the_busiest_clients_and_the_latest_bans(lab):
    site = lab.nginx()
    guard = lab.botguard(log=site.log).start()
    assert "No recent requests" in guard.ctl("top").stdout
    for _ in range(5):
        lab.client(READER).get("/")
    lab.client(BOT).offend("/.env")
    guard.await_ban(BOT)
    view = guard.json("top")
    assert view["busiest"][0]["client"] == READER and view["latest_bans"][0]["target"] == BOT
    assert "/.env" in guard.ctl("top").stdout


@pytest.fixture
def etc(lab):
    """Writes files that only this test sees under /etc."""
    upper, work = lab.directory / "etc", lab.directory / "etc-work"
    upper.mkdir(), work.mkdir()
    run("mount", "-t", "overlay", "overlay", "/etc",
        "-o", f"lowerdir=/etc,upperdir={upper},workdir={work}")

    def write(name, text):
        path = pathlib.Path("/etc", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    yield write
    run("umount", "--lazy", "/etc")


def test_init_finds_the_interface_the_logs_and_the_public_address(lab, etc):
    logs = lab.directory
    etc("nsswitch.conf", "hosts: files\n")
    etc("passwd", "root:x:0:0::/root:/bin/sh\nbotguard:x:990:990::/:/bin/false\n")
    etc("hosts", f"198.51.100.50 shop.example.test\n{network.SERVER} wiki.example.test\n"
                 "198.51.100.51 blog.example.test\n")
    etc("nginx/nginx.conf", f"""http {{
        log_format timed '$remote_addr [$time_local] "$request" ' '$status $request_time';
        # access_log {logs}/commented.log;
        include mine/*.conf; }}""")
    etc("nginx/mine/shop.conf", f"""server {{ server_name shop.example.test *.example.test _;
        access_log {logs}/shop.log timed; location /x {{ access_log off; }} }}""")
    etc("apache2/apache2.conf",
        f'ServerName wiki.example.test\nCustomLog "{logs}/a b.log" combined')
    etc("caddy/Caddyfile",
        f"https://blog.example.test {{\n log {{\n output file {logs}/c.log\n}}\n}}")

    config = lab.directory / "made.toml"
    config.write_text(ctl("init").stdout)
    run(BUILD / "botguardd", "--config", config, "--check")
    made = tomllib.loads(config.read_text())
    assert made["mode"] == "observe" and made["xdp"]["interfaces"] == [INTERFACE]
    assert made["user"] == "botguard"
    assert [(source["path"], source.get("format")) for source in made["source"]][:3] == [
        (f"{logs}/shop.log", '$remote_addr [$time_local] "$request" $status $request_time'),
        (f"{logs}/a b.log", None), (f"{logs}/c.log", None)]
    assert made["whitelist"]["addresses"] == ["198.51.100.50", "198.51.100.51"]
    assert "allow 198.51.100.50" in lab.botguard().start().ctl("doctor", check=False).stdout
