"""botguardd with the default profile, following a log and guarding one link."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from typing import Any

from .processes import BUILD, MIB, Word, require, run, wait_for
from .sandbox import Link, Sandbox, stop


class Botguard:
    process: subprocess.Popen[bytes]

    def __init__(self, box: Sandbox, link: Link, toml: str = "") -> None:
        self.box, self.link = box, link
        self.root = box.directory / "botguard"
        self.root.mkdir()
        self.config = self.root / "botguard.toml"
        self.database = self.root / "state/botguard.db"
        self.pins = box.bpffs / "botguard"
        self.log = self.root / "access.log"
        self.log.touch()
        self.configure(toml)

    def configure(self, toml: str) -> None:
        self.config.write_text(f"""
            state_dir = "{self.database.parent}"
            run_dir = "{self.root}/run"
            whitelist.private = false
            xdp = {{ interfaces = ["{self.link.inside}"], pin_dir = "{self.pins}" }}
            {toml}
            [[source]]
            type = "file"
            path = "{self.log}"\n""")

    def start(self) -> None:
        """Returns once it answers, which it does only with its bans in the kernel."""
        self.process = self.box.spawn("botguard", BUILD / "botguardd", "--config", self.config)

        def answers() -> bool:
            require(self.process.poll() is None,
                    (self.box.directory / "botguard.out").read_text()[-500:])
            return (self.root / "run/control.sock").exists() and subprocess.run(
                self.command("status"), capture_output=True).returncode == 0

        wait_for(answers, "botguardd")

    def stop(self) -> None:
        stop(self.process)

    def wipe_kernel(self) -> None:
        """Leaves the kernel as a reboot would."""
        shutil.rmtree(self.pins)
        wait_for(lambda: "xdp" not in run("ip", "link", "show", self.link.inside), "the detach")

    def command(self, *arguments: Word) -> list[Word]:
        return [BUILD / "botguardctl", "--config", self.config, *arguments]

    def status(self) -> Any:
        return json.loads(run(*self.command("--json", "status")))

    def await_requests(self, count: int) -> None:
        wait_for(lambda: self.status()["requests"] >= count, f"{count} requests", pause=0.1)

    def ban(self, targets: Sequence[str]) -> None:
        run(*self.command("ban", "--for", "1d", "--file", "-"), text="\n".join(targets))

    def kernel_mib(self) -> float:
        """All its maps, by the kernel's own account. Before Linux 6.4 that is an estimate."""
        maps = (pin for pin in self.pins.iterdir() if "link" not in pin.name)
        shown = (json.loads(run("bpftool", "--json", "map", "show", "pinned", pin)) for pin in maps)
        return sum(int(each["bytes_memlock"]) for each in shown) / MIB
