"""A day in the life of a made-up site: browsers, crawlers and scanners. The same in every run."""

import functools
import json
import random
import time
from collections.abc import Iterator
from typing import NamedTuple

MIDNIGHT = 1_740_787_200  # 1 March 2025
DAY = 86_400
HOST = "shop.example.org"

BROWSERS = [
    f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 "
    "Safari/537.36"
    for system in ("Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7",
                   "X11; Linux x86_64", "Linux; Android 14; Pixel 8")
    for version in range(118, 134)
] + [f"Mozilla/5.0 (Windows NT 10.0; rv:{version}.0) Gecko/20100101 Firefox/{version}.0"
     for version in range(120, 136)]
CRAWLERS = [f"Mozilla/5.0 (compatible; {name}; +https://example.net/about-our-robot)"
            for name in ("Googlebot/2.1", "bingbot/2.0", "AhrefsBot/7.0", "SemrushBot/7")]
SCANNERS = ["curl/8.5.0", "python-httpx/0.27.0", "Go-http-client/2.0", "-", BROWSERS[0]]
FURNITURE = ["/assets/site.css", "/assets/site.js", "/assets/text.woff2", "/favicon.ico"]
HOLES = [f"{directory}/{name}" for directory in ("", "/old", "/app", "/test")
         for name in (".env", ".git/config", "wp-login.php", "phpinfo.php", "dump.sql", "admin/",
                      "phpmyadmin/index.php", "config.yml", "cgi-bin/status", "upload.php")]


class Hit(NamedTuple):
    at: float
    client: str
    target: str
    status: int
    agent: str
    referer: str = "-"
    size: int = 162


def some_page(chance: random.Random) -> str:
    """A few pages are popular, and thousands are not."""
    number = int(5000 ** chance.random())
    if chance.random() < 0.08:
        return f"/find?words=item+{number}&page={chance.randint(1, 4)}"
    return f"/{('products', 'guides', 'reviews')[number % 3]}/item-{number}"


def browse(chance: random.Random, at: float, client: str) -> Iterator[Hit]:
    agent = chance.choice(BROWSERS)
    referer = chance.choice(["-", "https://www.example.net/"])
    uncached = FURNITURE
    for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 5, 9])):
        page = some_page(chance)
        yield Hit(at, client, page, 200, agent, referer, chance.randint(4000, 60000))
        referer = f"https://{HOST}{page}"
        photos = [f"/photos/{int(20000 ** chance.random())}.jpg"
                  for _ in range(chance.randint(1, 5))]
        for asset in uncached + photos:
            at += chance.uniform(0, 0.08)
            status = 404 if chance.random() < 0.01 else 200
            yield Hit(at, client, asset, status, agent, referer, chance.randint(500, 200000))
        uncached = []
        at += chance.uniform(3, 60)


def crawl(chance: random.Random, at: float, client: str) -> Iterator[Hit]:
    agent, pace = chance.choice(CRAWLERS), chance.choice([0.2, 3, 12])
    yield Hit(at, client, "/robots.txt", 200, agent)
    for _ in range(chance.randint(20, 160)):
        at += chance.uniform(0, 2 * pace)
        status = 404 if chance.random() < 0.03 else 200
        yield Hit(at, client, some_page(chance), status, agent, size=chance.randint(4000, 60000))


def scan(chance: random.Random, at: float, client: str) -> Iterator[Hit]:
    agent, pace = chance.choice(SCANNERS), chance.choice([0.1, 1, 20])
    for hole in chance.sample(HOLES, chance.choice([1, 3, 10, 30])):
        at += chance.uniform(0, 2 * pace)
        yield Hit(at, client, hole, 404, agent)


@functools.cache
def one_day(lines: int) -> list[Hit]:
    """Every visit comes from a new address in 100.64.0.0/10."""
    chance = random.Random(1)
    hits: list[Hit] = []
    while len(hits) < lines:
        [visit] = chance.choices([browse, crawl, scan], [91, 2, 7])
        client = f"100.{chance.randint(64, 127)}.{chance.randint(0, 255)}.{chance.randint(1, 254)}"
        hits += visit(chance, MIDNIGHT + chance.uniform(0, DAY - 3600), client)
    return sorted(hits[:lines])


@functools.lru_cache(maxsize=1)
def stamp(second: int) -> str:
    return time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(second))


def combined(hit: Hit) -> bytes:
    return (f'{hit.client} - - [{stamp(int(hit.at))}] "GET {hit.target} HTTP/1.1" {hit.status} '
            f'{hit.size} "{hit.referer}" "{hit.agent}"\n').encode()


def as_json(hit: Hit) -> bytes:
    """As nginx writes it with escape=json."""
    return json.dumps({
        "time_iso8601": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(hit.at)),
        "remote_addr": hit.client, "host": HOST, "request": f"GET {hit.target} HTTP/1.1",
        "status": hit.status, "body_bytes_sent": hit.size, "http_referer": hit.referer,
        "http_user_agent": hit.agent}, separators=(",", ":")).encode() + b"\n"


def offending_line(client: str, target: str) -> bytes:
    return combined(Hit(time.time(), client, target, 404, SCANNERS[0]))
