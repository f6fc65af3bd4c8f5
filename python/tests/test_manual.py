"""Runs each example of the manual, and checks that it prints what its comments say."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [
    "README.md",
    "docs/python.md",
    "docs/pydantic-ai.md",
    "docs/openai-agents.md",
    "docs/langgraph.md",
    "python/README.md",
]
EXAMPLES = {
    f"{page} {number}": code
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    )
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name: str, tmp_path: Path) -> None:
    printed = subprocess.check_output([sys.executable, "-c", EXAMPLES[name]], cwd=tmp_path, encoding="utf-8")
    assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", EXAMPLES[name])
