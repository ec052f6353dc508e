"""A real Redis, a cable to it that can be cut, and hosts that share it."""

import contextlib
import select
import socket
import threading

from .tools import eventually, need_program, run

PORT = 6379


class Redis:
    """Keeps nothing on disk. The tests' own way in is a unix socket, with `login` for redis-cli."""

    def __init__(self, lab, *options, login=()):
        self.lab, self.options, self.login = lab, options, login
        self.socket = lab.directory / "redis.sock"
        self.start()

    def start(self):
        self.process = self.lab.spawn(
            need_program("redis-server"), "--bind", "127.0.0.1", "--unixsocket", self.socket,
            "--save", "", "--dir", self.lab.directory, *self.options)
        eventually(lambda: self("PING", check=False) == "PONG", "Redis")

    def __call__(self, *command, **options):
        return run("redis-cli", "-s", self.socket, *self.login, *command, **options).stdout.strip()


class Cable(threading.Thread):
    """Relays a port to Redis. While `cut`, it swallows every byte, as a broken network does."""

    def __init__(self, lab):
        super().__init__(daemon=True)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self.listener.getsockname()[1]}"
        self.cut = self.ended = False
        self.other_end = {}
        lab.cleanup.callback(self.end)
        self.start()

    def end(self):
        self.ended = True
        self.join()
        for each in (self.listener, *self.other_end):
            each.close()

    def run(self):
        while not self.ended:
            for ready in select.select([self.listener, *self.other_end], [], [], 0.05)[0]:
                if ready is self.listener:
                    self.accept()
                elif ready in self.other_end:
                    self.relay(ready)

    def accept(self):
        near = self.listener.accept()[0]
        try:
            far = socket.create_connection(("127.0.0.1", PORT))
        except OSError:
            return near.close()
        self.other_end.update({near: far, far: near})

    def relay(self, source):
        with contextlib.suppress(OSError):
            if data := source.recv(65536):
                return self.cut or self.other_end[source].sendall(data)
        for each in (source, self.other_end[source]):
            del self.other_end[each]
            each.close()


def member(lab, name, url=f"redis://127.0.0.1:{PORT}", fleet="", toml="", interfaces=()):
    """A daemon that follows a log of its own, which `.serve(text)` adds to. Call start() on it."""
    log = lab.directory / f"{name}.log"
    log.touch()
    host = lab.botguard(f'{toml}\n[fleet]\nredis = "{url}"\n{fleet}', log=log, name=name,
                        interfaces=interfaces)

    def serve(text):
        with open(log, "a") as file:
            file.write(text)

    host.serve = serve
    return host


def await_state(state, *hosts):
    for host in hosts:
        eventually(lambda: host.status()["fleet"]["state"] == state, f"{host.root.name}: {state}")


def await_bans(targets, *hosts):
    for host in hosts:
        eventually(lambda: set(host.bans()) == set(targets), f"{targets} on {host.root.name}")
