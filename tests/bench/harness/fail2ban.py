"""Debian's fail2ban server, which scripts/bench unpacks but never installs.

It has its stock nginx-botsearch jail, inotify and nftables action. The jail bans at the first
offence, and closes the port that the probe uses.
"""

import contextlib
import shutil
import sqlite3
import subprocess
from collections.abc import Sequence

from .frames import PORT
from .processes import BUILD, require, wait_for
from .sandbox import Sandbox, stop

UNPACKED = BUILD / "peers"
OFFENCE = "/phpmyadmin/index.php"


class Fail2ban:
    process: subprocess.Popen[bytes]

    def __init__(self, box: Sandbox) -> None:
        require(UNPACKED.is_dir(), f"fail2ban is not in {UNPACKED}; scripts/bench puts it there")
        self.box = box
        self.root = box.directory / "fail2ban"
        shutil.copytree(UNPACKED / "etc/fail2ban", self.root,
                        ignore=shutil.ignore_patterns("defaults-debian.conf"))
        self.log = self.root / "access.log"
        self.log.touch()
        self.journal = self.root / "journal"
        self.database = self.root / "bans.db"
        (self.root / "fail2ban.local").write_text(
            f"[Definition]\nlogtarget = {self.journal}\ndbfile = {self.database}\n"
            f"socket = {self.root}/socket\npidfile = {self.root}/pid\n")
        (self.root / "jail.local").write_text(
            f"[nginx-botsearch]\nenabled = true\nlogpath = {self.log}\nbackend = pyinotify\n"
            f"banaction = nftables\nprotocol = udp\nport = {PORT}\n"
            "maxretry = 1\nbantime = 1d\nusedns = no\nignoreself = false\n")

    def start(self) -> None:
        self.journal.write_text("")
        self.process = self.box.spawn(
            "fail2ban", "env", f"PYTHONPATH={UNPACKED}/usr/lib/python3/dist-packages",
            "/usr/bin/python3", UNPACKED / "usr/bin/fail2ban-server", "-c", self.root, "-f", "-x",
            "start")
        wait_for(lambda: self.mentions("Jail 'nginx-botsearch' started"), "fail2ban", seconds=30)

    def stop(self) -> None:
        stop(self.process)

    def mentions(self, words: str) -> int:
        return self.journal.read_text().count(words)

    def store_bans(self, addresses: Sequence[str]) -> None:
        """Copies a ban that the stopped server has made."""
        with contextlib.closing(sqlite3.connect(self.database)) as database, database:
            for table in ("bans", "bips"):
                rest = "jail, timeofban, bantime, bancount, data"
                database.executemany(
                    f"INSERT INTO {table} (ip, {rest}) SELECT ?, {rest} FROM {table} LIMIT 1",
                    ([address] for address in addresses))
