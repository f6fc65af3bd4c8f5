"""An event-sourced delegation ledger with replay, for agent hosts.

`batonlog.aio` has the same for asyncio, and `batonlog.types` has the types of replies.
"""

from . import aio, types
from ._block import current_for_program as current
from ._errors import Failed, Finished, LedgerError, Stopped
from ._store import HostStore
from ._sync import Block, Ledger, in_memory, open

__all__ = [
    "Block",
    "Failed",
    "Finished",
    "HostStore",
    "Ledger",
    "LedgerError",
    "Stopped",
    "aio",
    "current",
    "in_memory",
    "open",
    "types",
]
