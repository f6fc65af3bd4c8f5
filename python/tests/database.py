"""A PostgreSQL server of the tests' own, on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from typing import Self

PROGRAMS = max(glob.glob("/usr/lib/postgresql/*/bin"), default=None)


class Server:
    def __init__(self, *, fsync: bool = False) -> None:
        self._folder = tempfile.mkdtemp(prefix="batonlog-")
        # The server refuses to run as root.
        self._user = "postgres" if os.getuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self._options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync={fsync}"
        self._run("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--username=postgres")
        self._run("pg_ctl", "start", "--log=log", "-o", self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self._folder)

    def restart(self) -> None:
        self._run("pg_ctl", "restart", "--mode=fast", "--log=log", "-o", self._options)

    def _run(self, program: str, *arguments: str) -> None:
        command = [f"{PROGRAMS}/{program}", "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)
