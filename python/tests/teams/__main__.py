import asyncio
import sys
from pathlib import Path

from . import Play

asyncio.run(Play(Path(sys.argv[2]), *sys.argv[3:]).run(sys.argv[1]))
