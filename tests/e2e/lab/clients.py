import collections
import http.client
import socket

from .network import SERVER, SERVER6
from .tools import BROWSER

IP_FREEBIND = 15
Response = collections.namedtuple("Response", "status headers body")


class Silence(Exception):
    """The server did not answer in time."""


class Client:
    """One address on the far side of the server's interface."""

    def __init__(self, outside, address):
        self.outside, self.address = outside, address
        self.server = SERVER6 if ":" in address else SERVER

    def socket(self, kind=socket.SOCK_STREAM):
        with self.outside.entered():
            made = socket.socket(socket.AF_INET6 if ":" in self.address else socket.AF_INET, kind)
        made.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
        made.bind((self.address, 0))
        return made

    def connect(self, port=80, timeout=20, server=None):
        """An open HTTP connection, which may be kept alive. Its socket is `.sock`."""
        connection = http.client.HTTPConnection("www.example.test", port)
        connection.sock = self.socket()
        connection.sock.settimeout(timeout)
        try:
            connection.sock.connect((server or self.server, port))
        except OSError as error:
            connection.close()
            raise Silence() if isinstance(error, TimeoutError) else error
        return connection

    def request(self, target, method="GET", headers=None, body=None, port=80, timeout=20):
        connection = self.connect(port, timeout)
        try:
            connection.request(method, target, body, {"User-Agent": BROWSER, **(headers or {})})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        except TimeoutError:
            raise Silence() from None
        finally:
            connection.close()

    def get(self, target="/", **options):
        """The status alone."""
        return self.request(target, **options).status

    def offend(self, target="/.env", **options):
        """Sends a request whose answer its own ban may cut off."""
        try:
            self.request(target, **{"timeout": 2, **options})
        except (Silence, ConnectionError):
            pass

    def is_dropped(self, port=80, server=None):
        """True if a connection attempt gets neither an answer nor a refusal."""
        try:
            self.connect(port, timeout=0.4, server=server).close()
        except ConnectionError:
            return False
        except Silence:
            return True
        return False
