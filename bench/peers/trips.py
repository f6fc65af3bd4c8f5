"""What the Python peers share: their arguments, and the lines that they exchange with the benchmark."""

import sys
from collections.abc import Callable

DATABASE, RESULT = sys.argv[1:]


def serve(round_trip: Callable[[], str]) -> None:
    """Read a number from each line of input, make that many round trips, and echo it."""
    for line in sys.stdin:
        for _ in range(int(line)):
            if round_trip() != RESULT:
                sys.exit("a parent did not get its child's result")
        print(int(line), flush=True)
