"""Finds out with real packets whether the kernel drops a source, whoever told it to."""

import itertools
import pathlib
import socket
import time

from .frames import PORT, frame_from, sender_on
from .logs import offending_line
from .processes import require
from .sandbox import SERVER, Link, Sandbox

BYSTANDER = "192.0.2.99"
PATIENCE = 30


class Probe:
    def __init__(self, box: Sandbox, link: Link) -> None:
        self.sender = box.cleanup.enter_context(sender_on(link))
        self.receiver = box.cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.receiver.bind((SERVER, PORT))
        self.receiver.settimeout(PATIENCE)
        self.marker = frame_from(BYSTANDER)
        # Each in a network of its own, or botguard would soon ban the network.
        self.offenders = (f"{11 + n // 65536}.{n // 256 % 256}.{n % 256}.7"
                          for n in itertools.count())

    def is_dropped(self, source: str) -> bool:
        """A bystander's packet follows the source's, so there is no need to wait for silence."""
        self.sender.send(frame_from(source))
        self.sender.send(self.marker)
        if self.receiver.recvfrom(64)[1][0] == BYSTANDER:
            # The two can swap places if this process changes cores between them.
            self.sender.send(self.marker)
            if self.receiver.recvfrom(64)[1][0] == BYSTANDER:
                return True
        self.receiver.recvfrom(64)
        return False

    def reaction_ms(self, log: pathlib.Path, target: str = "/.env",
                    repeat_after: float = PATIENCE) -> float:
        """From a new client's offending line to the first of its packets that is dropped."""
        offender = next(self.offenders)
        require(not self.is_dropped(offender), f"{offender} is dropped before its offence")
        line = offending_line(offender, target)
        with open(log, "ab", buffering=0) as file:
            began = written = time.perf_counter()
            file.write(line)
            while not self.is_dropped(offender):
                now = time.perf_counter()
                require(now - began < PATIENCE, f"{offender} was never dropped")
                if now - written > repeat_after:
                    written = now
                    file.write(line)
                time.sleep((now - began) / 100)
            return (time.perf_counter() - began) * 1e3
