"""Logs of an imaginary wiki, with addresses only from the documentation and benchmark ranges."""

import math
import random
import sys

from .tools import BROWSER, log_line

MIDNIGHT = 1772409600
HOME = "https://wiki.example/"


class Story:
    """Requests in any order, written as one log in time order."""

    def __init__(self):
        self.lines = []
        self.random = random.Random(1)

    def add(self, at, client, target, size=4000, **fields):
        line = log_line(client, target, at=at, **fields)
        self.lines.append((at, line.replace(" 153 ", f" {size} ", 1)))

    def visit(self, at, client, page):
        self.add(at, client, page, size=38_000)
        for asset in ("/static/site.css", "/static/site.js", "/static/logo.png"):
            self.add(at + 1, client, asset, referer=HOME)

    def readers(self, start, seconds):
        for second in range(0, seconds, 10):
            self.visit(start + second, f"192.0.2.{second // 10 % 200 + 1}", f"/wiki/Page_{second}")

    def wave(self, start, seconds, clients, first=0):
        for number in range(first, first + clients):
            view = "action=history" if number % 3 == 0 else f"diff={number}&oldid={number - 1}"
            self.add(start + (number - first) * seconds // clients, f"2001:db8:{number % 40:x}:"
                     f"{number:x}::1", f"/w/index.php?title=Page_{number}&{view}", size=90_000)

    def text(self):
        return "".join(line for _, line in sorted(self.lines, key=lambda entry: entry[0]))

    def write(self, path):
        path.write_text(self.text(), errors="surrogateescape")
        return path


def a_day():
    """What docs/report.png shows."""
    story = Story()
    for minute in range(24 * 60):
        at = MIDNIGHT + minute * 60
        for _ in range(round(story.random.uniform(.7, 1.3) * (14 - 10 * math.cos(minute / 229)))):
            story.visit(at + story.random.randrange(58), f"192.0.2.{story.random.randrange(200)}",
                        f"/wiki/Page_{story.random.randrange(900)}")
    for scanner in range(14):
        for probe in range(story.random.randrange(40, 600)):
            story.add(MIDNIGHT + 1500 + scanner * 5900 + probe, f"203.0.113.{scanner + 10}",
                      f"/.env.{probe}", size=150, status=404, agent="python-requests/2.31")
    for page in range(3200):
        story.add(MIDNIGHT + 19_000 + page // 2, "198.51.100.23", f"/wiki/Page_{page}", 38_000)
    for client, at, tries in (("198.51.100.77", 71_000, 1500), ("192.0.2.41", 38_000, 34)):
        for attempt in range(tries):
            story.add(MIDNIGHT + at + attempt * 2, client, "/login", size=900, status=401,
                      method="POST", agent=BROWSER)
    story.wave(MIDNIGHT + 56_400, 3600, 5000)
    return story


if __name__ == "__main__":
    sys.stdout.write(a_day().text())
