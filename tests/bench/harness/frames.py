"""UDP frames for the server, from any source. They never leave the sandbox."""

import random
import socket
import struct

from .sandbox import SERVER, SERVER_MAC, Link

PORT = 443


def addresses(count: int) -> list[str]:
    """Distinct, scattered over 32.0.0.0 to 95.255.255.255, and the same in every run."""
    numbers = random.Random(1).sample(range(32 << 24, 96 << 24), count)
    return [socket.inet_ntoa(number.to_bytes(4, "big")) for number in numbers]


def frame_from(source: str) -> bytes:
    """Of Ethernet's smallest size."""
    udp = struct.pack("!4H", 40000, PORT, 26, 0) + bytes(18)
    header = bytearray(struct.pack("!BBHIBBH4s4s", 0x45, 0, 20 + len(udp), 0, 64,
                                   socket.IPPROTO_UDP, 0, socket.inet_aton(source),
                                   socket.inet_aton(SERVER)))
    header[10:12] = (-sum(struct.unpack("!10H", header)) % 0xffff).to_bytes(2, "big")
    ethernet = bytes.fromhex(SERVER_MAC.replace(":", "") + "020000000002" + "0800")
    return ethernet + header + udp


def sender_on(link: Link) -> socket.socket:
    sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    sender.bind((link.outside, 0))
    return sender
