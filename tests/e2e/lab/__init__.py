"""A small internet for one test: a server, its clients, and the programs under test."""

from .botguard import Botguard, ctl, ctl_json
from .clients import Client, Silence
from .lab import Lab
from .network import GATEWAY, GATEWAY6, INTERFACE, SERVER, SERVER6
from .nginx import Nginx
from .tools import BUILD, REPOSITORY, eventually, log_line, need, need_program, run

__all__ = [
    "BUILD", "GATEWAY", "GATEWAY6", "INTERFACE", "REPOSITORY", "SERVER", "SERVER6",
    "Botguard", "Client", "Lab", "Nginx", "Silence",
    "ctl", "ctl_json", "eventually", "log_line", "need", "need_program", "run",
]
