"""Writes a tiny MaxMind database."""

import ipaddress

STRING, UINT16, UINT32, MAP, UINT64, ARRAY = 2, 5, 6, 7, 9, 11


def geolite(number, name):
    """A record as GeoLite2 and DB-IP write it."""
    return {"autonomous_system_number": number, "autonomous_system_organization": name}


def ipinfo(number, name):
    return {"as_name": name, "asn": f"AS{number}", "country_code": "NL"}


def head(kind, size):
    extended = bytes([kind - 7]) if kind > 7 else b""
    longer = bytes([size - 29]) if size >= 29 else b""
    return bytes([(0 if extended else kind << 5) | min(size, 29)]) + extended + longer


def number(kind, value):
    digits = value.to_bytes((value.bit_length() + 7) // 8, "big")
    return head(kind, len(digits)) + digits


def encode(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, int):
        return number(UINT32, value)
    if isinstance(value, str):
        return head(STRING, len(value.encode())) + value.encode()
    return head(MAP, len(value)) + b"".join(encode(k) + encode(v) for k, v in value.items())


def mmdb(records, kind="Test-ASN"):
    """`records` maps networks, of which none holds another, to dictionaries."""
    nodes, data = [[None, None]], bytearray()
    for text, record in records.items():
        network = ipaddress.ip_network(text)
        # IPv4 lives under ::/96.
        length = network.prefixlen + 128 - network.max_prefixlen
        *way, last = map(int, f"{int(network.network_address):0128b}"[:length])
        node = 0
        for bit in way:
            if nodes[node][bit] is None:
                nodes[node][bit] = len(nodes)
                nodes.append([None, None])
            node = nodes[node][bit]
        nodes[node][last] = ~len(data)
        data += encode(record)

    def link(to):
        return len(nodes) if to is None else to if to >= 0 else len(nodes) + 16 + ~to

    tree = b"".join(link(to).to_bytes(3, "big") for node in nodes for to in node)
    return tree + bytes(16) + data + b"\xab\xcd\xefMaxMind.com" + encode({
        "binary_format_major_version": number(UINT16, 2),
        "binary_format_minor_version": number(UINT16, 0),
        "build_epoch": number(UINT64, 1_700_000_000),
        "database_type": kind, "description": {}, "languages": head(ARRAY, 0),
        "ip_version": number(UINT16, 6), "node_count": len(nodes),
        "record_size": number(UINT16, 24)})


def write_mmdb(path, records, **options):
    path.write_bytes(mmdb(records, **options))
    return path
