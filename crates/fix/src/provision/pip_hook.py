# Hides from pip each file that was uploaded after TIME. Only pip 26 and later can be told to do that, and tox,
# build and venv install older ones. The annotations are quoted, because the job chooses the Python.
import importlib.machinery
import importlib.util
import os
import sys

TIME = "@TIME@"

# Every Python of the job runs this file, so it imports nothing for the annotations' sake.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class LinkFilter:
    """Changes pip's reader of an index's entries when it is imported."""

    loader: "Any"

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        if name != "pip._internal.models.link":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None:
            self.loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: "Any") -> None:
        return None

    def exec_module(self, module: "Any") -> None:
        exec(self.loader.get_code(module.__name__), module.__dict__)  # noqa: S102
        read: Any = getattr(module.Link, "from_json", None)

        def from_json(entry: "Any", *others: "Any", **named: "Any") -> "Any":
            is_later = (entry.get("upload-time") or "")[:19] > TIME[:19]
            return None if is_later else read(entry, *others, **named)

        module.Link.from_json = staticmethod(from_json)


def run_hidden_namesake() -> None:
    """Runs the project's own sitecustomize, which this one hides."""
    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, LinkFilter())
run_hidden_namesake()
