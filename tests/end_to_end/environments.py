"""A project whose Python has only the dependencies that docs/core.md lists."""

import re
import shutil
import venv
from importlib.metadata import distribution

from packaging.requirements import Requirement

from saas.local import CHECKOUT
from tests.end_to_end.reader import Project
from tests.support.demo import clean_environment
from tests.support.manual import page_text

PARTS = {
    part: re.findall(r"`(.+?)`", names)
    for part, names in re.findall(r"^\| ([\w ]+) \| (`.+?) \|", page_text("core.md"), re.MULTILINE)
}


class SmallProject(Project):
    """A `startproject` in the working directory, beside copies of the two packages."""

    def __init__(self, directory, *parts):
        venv.create(directory, symlinks=True)
        [self.packages] = directory.glob("lib/*/site-packages")
        self.env = clean_environment() | {"PATH": str(directory / "bin"), "PYTHONPATH": ""}
        self.installed = set()
        self.install("Core", *parts)
        for package in ("tenants", "storage_backends"):
            shutil.copytree(CHECKOUT / package, package)
        self.run("python -m django startproject shelf .")

    def install(self, *parts):
        for part in parts:
            for name in PARTS[part]:
                self._link(Requirement(name))

    def _link(self, requirement):
        found = distribution(requirement.name)
        for extra in {"", *requirement.extras}:
            if (found.name, extra) not in self.installed:
                self.installed.add((found.name, extra))
                for needed in map(Requirement, found.requires or ()):
                    if not needed.marker or needed.marker.evaluate({"extra": extra}):
                        self._link(needed)
        for path in {_own_folder(file) for file in found.read_text("RECORD").splitlines()}:
            link = self.packages / path
            if not (path.startswith(("..", "__pycache__")) or link.exists()):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(found.locate_file(path))


def _own_folder(line):
    """Return the top folder of a file in a RECORD, or the file if distributions share that."""
    path = line.partition(",")[0]
    top = path.partition("/")[0]
    return path if top in ("azure", "google", "opentelemetry") else top
