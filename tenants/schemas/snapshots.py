"""Each app's documents.json: the shapes of its document classes, by their stored names."""

import json
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured

from storage_backends.shapes.describe import Shape

WIDTH = 100


def path_of(app: str) -> Path:
    return Path(apps.get_app_config(app).path, "documents.json")


def read(app: str) -> dict[str, Shape]:
    try:
        shapes: dict[str, Shape] = json.loads(path_of(app).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ImproperlyConfigured(
            f"{path_of(app)} is not JSON: {error}. Restore it from version control, and run "
            "`manage.py documents`."
        ) from error
    return shapes


def write(app: str, shapes: dict[str, Shape]) -> None:
    text = _format(dict(sorted(shapes.items())), "")
    path_of(app).write_text(f"{text}\n", encoding="utf-8", newline="\n")


def _format(value: Any, indent: str) -> str:
    """Give a field one line where it fits, so that a diff reads as the class does."""
    line, inner = json.dumps(value, ensure_ascii=False), f"{indent}  "
    if not (value and isinstance(value, dict | list)):
        return line
    holds_objects = isinstance(value, dict) and any(type(v) is dict and v for v in value.values())
    if len(line) <= WIDTH and not holds_objects and '"fields": {' not in line:
        return line
    if isinstance(value, list):
        items = [_format(each, inner) for each in value]
    else:
        items = [f"{_format(key, '')}: {_format(each, inner)}" for key, each in value.items()]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{line[-1]}"
