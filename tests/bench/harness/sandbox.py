"""Namespaces and a directory for one measure. No route leads out of them."""

import contextlib
import ctypes
import dataclasses
import os
import pathlib
import subprocess
import tempfile
from collections.abc import Iterator

from .processes import Word, require, run, wait_for

SERVER = "192.0.2.1"
SERVER_MAC = "02:00:00:00:00:01"

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


@dataclasses.dataclass(frozen=True)
class Options:
    quick: bool
    logs: list[pathlib.Path]

    @property
    def rounds(self) -> int:
        return 2 if self.quick else 3


@dataclasses.dataclass(frozen=True)
class Link:
    """A veth pair. A frame sent on `outside` arrives on `inside`, for SERVER."""

    inside: str
    outside: str


class Sandbox:
    def __init__(self, directory: pathlib.Path, cleanup: contextlib.ExitStack) -> None:
        self.directory = directory
        self.bpffs = directory / "bpffs"
        self.cleanup = cleanup

    def spawn(self, name: str, *command: Word) -> subprocess.Popen[bytes]:
        """The program ends with the sandbox. Its output is in NAME.out."""
        with open(self.directory / f"{name}.out", "ab") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output,
                                       stderr=output)
        self.cleanup.callback(stop, process)
        return process

    def link(self, name: str) -> Link:
        link = Link(f"{name}-in", f"{name}-out")
        run("ip", "-batch", "-", text=f"""
            link add {link.inside} address {SERVER_MAC} type veth peer name {link.outside}
            link set {link.inside} up
            link set {link.outside} up
            address add {SERVER}/32 dev {link.inside}
            route append default dev {link.inside}\n""")
        wait_for(lambda: "state UP" in run("ip", "link", "show", link.outside), "the link")
        return link


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextlib.contextmanager
def sandbox() -> Iterator[Sandbox]:
    """Moves this process to new namespaces, for good."""
    require(libc.unshare(CLONE_NEWNS | CLONE_NEWNET) == 0,
            f"cannot make namespaces: {os.strerror(ctypes.get_errno())}; run as root")
    run("mount", "--make-rprivate", "/")
    for scope in ("all", "default"):
        pathlib.Path(f"/proc/sys/net/ipv4/conf/{scope}/rp_filter").write_text("0")
    run("ip", "link", "set", "lo", "up")
    with contextlib.ExitStack() as cleanup:
        # Not /tmp, which may be memory: the database should pay for a disk.
        directory = tempfile.TemporaryDirectory(prefix="botguard-bench-", dir="/var/tmp")
        box = Sandbox(pathlib.Path(cleanup.enter_context(directory)), cleanup)
        box.bpffs.mkdir()
        run("mount", "-t", "bpf", "bpf", box.bpffs)
        cleanup.callback(run, "umount", "--lazy", box.bpffs)
        yield box
