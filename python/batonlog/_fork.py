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


def let_go(folders: set[str]) -> None:
    """Points this process's copies of the ledgers' descriptors at nothing. Closing would let a number be used twice."""
    sockets = _module.database_sockets() if _module else []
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
            if (
                descriptor in sockets
                or (found.st_dev, found.st_ino) in files
                or (stat.S_ISSOCK(found.st_mode) and _is_to_a_keeper(descriptor, folders))
            ):
                os.dup2(nothing, descriptor, inheritable=False)
    os.close(nothing)


def _is_to_a_keeper(descriptor: int, folders: set[str]) -> bool:
    # With a default timeout, wrapping a socket would make it non-blocking for the parent too.
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(None)
    try:
        wrapped = socket.socket(fileno=descriptor)
    finally:
        socket.setdefaulttimeout(timeout)
    try:
        if wrapped.family != socket.AF_UNIX:
            return False
        folder, name = os.path.split(os.fsdecode(wrapped.getsockname() or wrapped.getpeername()))
    finally:
        wrapped.detach()
    # A keeper whose path is too long for an address is reached through a link.
    return name == "socket" and (
        os.path.realpath(folder) in folders or bool(re.fullmatch(r"/tmp/batonlog-\w{6}", folder))
    )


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
