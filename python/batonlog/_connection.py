"""A ledger's way to its current host. When that host has ended and has lost no task, this opens another."""

import asyncio
import threading
from typing import Any

from . import _json
from ._channel import Channel, Fields
from ._errors import LedgerError
from .types import Host

_TAKING = frozenset(["start", "delegate", "resume", "prepare", "commit", "reconcile"])
_GIVING = frozenset(["complete", "release", "suspend", "decline", "cancel", "abort"])


class Connection:
    def __init__(self, channel: Channel, host: Host) -> None:
        self.channel, self.host = channel, host
        self.owned: set[str] = set()
        """The tasks that the program took by commands and may still think are its own. A block knows of its own loss."""
        self._lock = threading.Lock()

    def call(self, op: str, fields: Fields) -> Any:
        channel = self.channel
        try:
            reply = channel.call(op, fields)
        except LedgerError as error:
            if _is_safe_to_repeat(op, fields, error):
                return self.call_again(op, fields)
            reply = self.reopen_after(channel, error).call(op, fields)
        return self._note(op, fields, reply)

    def call_again(self, op: str, fields: Fields) -> Any:
        channel = self.channel
        try:
            return channel.call(op, fields)
        except LedgerError as error:
            return self.reopen_after(channel, error).call(op, fields)

    async def acall(self, op: str, fields: Fields) -> Any:
        channel = self.channel
        try:
            reply = await channel.acall(op, fields)
        except LedgerError as error:
            if _is_safe_to_repeat(op, fields, error):
                return await asyncio.to_thread(self.call_again, op, fields)
            reply = await (await self.areopen_after(channel, error)).acall(op, fields)
        return self._note(op, fields, reply)

    def reopen_after(self, channel: Channel, error: LedgerError) -> Channel:
        """Raises the error again unless a new host can go on where the old one stopped."""
        if error.code != "host-ended" or self.owned:
            raise error
        return self.reopen(channel, error)

    async def areopen_after(self, channel: Channel, error: LedgerError) -> Channel:
        if error.code != "host-ended":
            raise error
        return await asyncio.to_thread(self.reopen_after, channel, error)

    def reopen(self, ended: Channel, error: LedgerError) -> Channel:
        # A ledger that the program closed stays closed, as does one that a forked child inherited.
        if not self.channel.is_open or self.channel.has_left(error):
            raise error
        with self._lock:
            if self.channel is ended:
                channel = Channel(None, ended)
                try:
                    host = _json.read(Host, channel.call("open", {"name": self.host.name}))
                except BaseException:
                    channel.end()
                    raise
                self.channel, self.host, self.owned = channel, host, set()
                ended.end()
            return self.channel

    def _note(self, op: str, fields: Fields, reply: Any) -> Any:
        if op == "claim":
            self.owned.update(each["task"] for each in reply["tasks"])
        elif op in _TAKING and fields.get("own") is not False:
            self.owned.add(reply.get("task") or fields.get("task") or fields["child"])
        elif op in _GIVING:
            self.owned.discard(fields.get("task") or fields["child"])
        return reply


def _is_safe_to_repeat(op: str, fields: Fields, error: LedgerError) -> bool:
    is_queued = op == "start" and fields.get("own") is False and fields.get("key") is not None
    return error.code == "outcome-unknown" and (op == "answer" or is_queued)
