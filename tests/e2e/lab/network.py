"""Two network namespaces, joined by a veth pair.

The test itself runs in the server's. The other is the server's gateway and, behind that, every
address in CLIENT_RANGES.
"""

import contextlib
import ctypes
import os

from .tools import eventually, run

INTERFACE = "srv0"
SERVER, GATEWAY = "192.0.2.1", "192.0.2.2"
SERVER6, GATEWAY6 = "2001:db8::1", "2001:db8::2"
CLIENT_RANGES = ["198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15", "2001:db8:100::/40"]

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def ip(*lines):
    run("ip", "-batch", "-", input="\n".join(lines) + "\n")


def own_mounts():
    """Keeps this process's later mounts from showing anywhere else."""
    checked(libc.unshare(CLONE_NEWNS))
    run("mount", "--make-rprivate", "/")


class Namespace:
    """Lasts until it is closed. Sockets and processes stay in the one they were made in."""

    def __init__(self):
        with restoring_namespace():
            checked(libc.unshare(CLONE_NEWNET))
            self.fd = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
            ip("link set lo up")
        self.path = f"/proc/{os.getpid()}/fd/{self.fd}"

    @contextlib.contextmanager
    def entered(self):
        with restoring_namespace():
            checked(libc.setns(self.fd, CLONE_NEWNET))
            yield

    def close(self):
        os.close(self.fd)


@contextlib.contextmanager
def restoring_namespace():
    home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    try:
        yield
    finally:
        checked(libc.setns(home, CLONE_NEWNET))
        os.close(home)


def connect(outside):
    """Joins the current namespace to `outside`. Call it again after deleting INTERFACE."""
    near, far = "02:00:00:00:00:01", "02:00:00:00:00:02"
    # Fixed neighbours, so that no test waits for discovery.
    ip(f"link add {INTERFACE} address {near} type veth peer name out0 address {far} "
       f"netns {outside.path}",
       f"address add {SERVER}/30 dev {INTERFACE}",
       f"address add {SERVER6}/64 dev {INTERFACE} nodad",
       f"link set {INTERFACE} up")
    with outside.entered():
        ip(f"address add {GATEWAY}/30 dev out0",
           f"address add {GATEWAY6}/64 dev out0 nodad",
           "link set out0 up",
           *(f"neighbour add {address} lladdr {near} dev out0" for address in (SERVER, SERVER6)),
           *(f"route replace local {network} dev lo" for network in CLIENT_RANGES))
    ip(*(f"neighbour add {address} lladdr {far} dev {INTERFACE}"
         for address in (GATEWAY, GATEWAY6)),
       f"route add default via {GATEWAY}",
       f"route add ::/0 via {GATEWAY6}")
    eventually(lambda: "state UP" in run("ip", "link", "show", INTERFACE).stdout, "the link")
