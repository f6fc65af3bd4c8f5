"""Records LangGraph's graphs. `Recorded` is a callback for any run, and `run` drives a graph as a durable job."""

from ._callbacks import Recorded
from ._driver import run

__all__ = ["Recorded", "run"]
