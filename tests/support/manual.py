"""The code that the manual shows."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def page_text(name):
    return (DOCS / name).read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page_text(page), re.DOTALL)


TUTORIAL_FILES = re.findall(
    r"(?:Append to|Create) `(.+)`:\n\n```\w+\n((?s:.*?))```", page_text("tutorial.md")
)


def append(path, code):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(code)
