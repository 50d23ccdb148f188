"""A project of the manual's reader, in which `saas` cannot be imported."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from saas.local import CHECKOUT
from tests.support.demo import clean_environment
from tests.support.manual import append, blocks, page_text

PASSWORD = "secret"
TUTORIAL_FILES = re.findall(
    r"(?:Append to|Create) `(.+)`:\n\n```\w+\n((?s:.*?))```", page_text("tutorial.md")
)
START, SET_UP, SERVE, MOVE = (block.splitlines() for block in blocks("tutorial.md", "sh"))


class Project:
    """The tutorial's files, in the working directory."""

    def __init__(self, library):
        library.mkdir()
        for package in ("tenants", "storage_backends"):
            (library / package).symlink_to(CHECKOUT / package)
        (library / "saas.py").write_text("raise ImportError('The manual must not need saas.')")
        self.env = clean_environment() | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(library),
            "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        }
        self.run(*START)
        for name, code in TUTORIAL_FILES:
            self.append(name, code)

    def append(self, name, code):
        append(Path(name), code)

    def run(self, *commands):
        """Return what the last of these commands prints. None may fail or complain."""
        for command in commands:
            words = shlex.split(command) + ["--noinput"] * ("createsuperuser" in command)
            done = subprocess.run(words, env=self.env, capture_output=True, text=True, timeout=120)
            assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout
