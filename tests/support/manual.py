"""The code that the manual shows."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def page_text(name):
    if not DOCS.is_dir():
        pytest.skip("The manual was not copied with these tests.")
    return (DOCS / name).read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page_text(page), re.DOTALL)


def append(path, code):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(code)
