"""The life of the Debian package, in the system that scripts/test-package installs it in."""

import os
import pathlib
import re

import pytest

from lab import INTERFACE, eventually, run

OBSERVED, SCANNER, READER = "203.0.113.8", "203.0.113.9", "198.51.100.7"


class Debian:
    def __init__(self, lab, root):
        self.lab, self.root = lab, root
        self.config = root / "etc/botguard/botguard.toml"

    def run(self, *command):
        done = run("chroot", self.root, *command)
        print("$", *command, "\n" + done.stdout + done.stderr)
        return done.stdout

    def says(self, words, command):
        return words in run("chroot", self.root, "botguardctl", command, check=False).stdout

    def start_botguard(self):
        daemon = self.lab.spawn("chroot", self.root, "botguardd")
        eventually(lambda: self.says("mode", "status") or not daemon.running(), "botguardd")
        assert daemon.running(), daemon.text()
        return daemon

    def scan_from(self, address):
        self.lab.client(address).offend("/.env")
        eventually(lambda: self.says(address, "list"), f"a ban on {address}")


@pytest.fixture
def debian(lab):
    root = pathlib.Path(os.environ["BOTGUARD_ROOT"])
    run("mount", "-t", "proc", "proc", root / "proc")
    run("mount", "-t", "sysfs", "sysfs", root / "sys")
    run("mount", "-t", "bpf", "-o", "mode=700", "bpf", root / "sys/fs/bpf")
    lab.spawn("chroot", root, "nginx", "-g", "daemon off;")
    eventually((root / "run/nginx.pid").exists, "nginx")
    return Debian(lab, root)


def test_from_installation_to_purge(lab, debian):
    scanner, reader = lab.client(SCANNER), lab.client(READER)
    enabled = debian.root / "etc/systemd/system/multi-user.target.wants"
    assert (enabled / "botguard.service").is_symlink()

    print("\n== As shipped, it runs as its own user and only observes")
    daemon = debian.start_botguard()
    status = pathlib.Path(f"/proc/{daemon.pid}/status").read_text()
    assert re.search(r"Uid:\s+(\d+)", status)[1] == debian.run("id", "-u", "botguard").strip()
    debian.scan_from(OBSERVED)
    assert "observed" in debian.run("botguardctl", "list")
    assert daemon.stop() == 0

    print("== Told to enforce, it drops a scanner and serves a reader")
    debian.config.write_text(debian.config.read_text()
                             .replace('mode = "observe"', 'mode = "enforce"')
                             .replace('#interfaces = ["eth0"]', f'interfaces = ["{INTERFACE}"]'))
    daemon = debian.start_botguard()
    debian.scan_from(SCANNER)
    eventually(scanner.is_dropped)
    assert reader.get("/") == lab.client(OBSERVED).get("/") == 200
    debian.run("botguardctl", "list")
    debian.run("botguardctl", "doctor")
    assert daemon.stop() == 0

    print("== An upgrade leaves XDP on")
    debian.run("dpkg", "--install", "/botguard.deb")
    assert scanner.is_dropped()

    print("== Removal takes XDP off, and keeps the database")
    debian.run("dpkg", "--remove", "botguard")
    assert scanner.get("/") == 200
    assert "xdp" not in run("ip", "link", "show", INTERFACE).stdout

    print("== The ban returns with the package")
    debian.run("dpkg", "--install", "/botguard.deb")
    daemon = debian.start_botguard()
    assert scanner.is_dropped()
    assert daemon.stop() == 0

    print("== Purging leaves nothing")
    debian.run("dpkg", "--purge", "botguard")
    assert scanner.get("/") == 200
    assert debian.run("find", "/etc", "/lib/", "/run", "/sys/fs/bpf", "/usr", "/var/lib",
                      "-name", "*botguard*") == ""
