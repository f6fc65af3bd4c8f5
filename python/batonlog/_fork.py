"""Keeps a forked child from holding on to its parent's ledgers, and lets it open its own.

A host is alive for as long as any process has its lock or its connection, and a fork copies both.
"""

import contextlib
import importlib.util
import os
import re
import shutil
import socket
import stat
import tempfile
import threading
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    from ._native import Port


class Footprint:
    """What tells one ledger's descriptors from the rest of the process's."""

    def __init__(self, place: str) -> None:
        ports = native().database_ports(place)
        self.ports = ports or []
        self.folder = os.path.realpath(place) if ports is None else None


def let_go(footprints: list[Footprint]) -> None:
    """Points this process's copies of their descriptors at nothing. Closing would let a number be used twice."""
    folders = {footprint.folder for footprint in footprints if footprint.folder}
    ports = {port for footprint in footprints for port in footprint.ports}
    files = set()
    for folder in folders:
        for inner, _, names in os.walk(folder):
            for name in [".", *names]:
                with contextlib.suppress(OSError):
                    found = os.lstat(os.path.join(inner, name))
                    files.add((found.st_dev, found.st_ino))
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            found = os.fstat(descriptor)
            if (found.st_dev, found.st_ino) in files or (
                stat.S_ISSOCK(found.st_mode) and _leads_to(descriptor, folders, ports)
            ):
                os.dup2(nothing, descriptor, inheritable=False)
    os.close(nothing)


def _leads_to(descriptor: int, folders: set[str], ports: set[int]) -> bool:
    # With a default timeout, wrapping a socket would make it non-blocking for the parent too.
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(None)
    try:
        wrapped = socket.socket(fileno=descriptor)
    finally:
        socket.setdefaulttimeout(timeout)
    try:
        if wrapped.family != socket.AF_UNIX:
            return wrapped.family in (socket.AF_INET, socket.AF_INET6) and wrapped.getpeername()[1] in ports
        folder, name = os.path.split(os.fsdecode(wrapped.getsockname() or wrapped.getpeername()))
    finally:
        wrapped.detach()
    if name == "socket":
        # A keeper whose path is too long for an address is reached through a link.
        return os.path.realpath(folder) in folders or bool(re.fullmatch(r"/tmp/batonlog-\w{6}", folder))
    return any(name == f".s.PGSQL.{port}" for port in ports)


_module: Any = _native
_is_used = False
_loading = threading.Lock()


def native() -> Any:
    """The native module, which this process may start threads in."""
    global _module, _is_used
    with _loading:
        _module, _is_used = _module or _load_afresh(), True
        return _module


def new_port(receive: Any, beside: "Port | None") -> "Port":
    port: Port = native().Port(receive, beside)
    return port


def _load_afresh() -> Any:
    """sled keeps one pool of threads for good, which a fork does not copy. A copy of the module has its own."""
    with tempfile.TemporaryDirectory(prefix=f"batonlog-{os.getpid()}-") as folder:
        spec = importlib.util.spec_from_file_location("_native", shutil.copy(_native.__file__, folder))
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def forget_native() -> None:
    global _module, _is_used, _loading
    _module, _is_used, _loading = None if _is_used else _module, False, threading.Lock()
