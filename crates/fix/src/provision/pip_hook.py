# Hides from pip each file that was uploaded after TIME. Only pip 26 and later can be told to do that, and tox,
# build and venv install older ones.
import importlib.machinery
import importlib.util
import os
import sys


class LinkFilter:
    """Changes pip's reader of an index's entries when it is imported."""

    def find_spec(self, name, path, target=None):
        if name != "pip._internal.models.link":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None:
            self.loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(self.loader.get_code(module.__name__), module.__dict__)
        read = getattr(module.Link, "from_json", None)

        def from_json(entry, *others, **named):
            is_later = (entry.get("upload-time") or "")[:19] > TIME[:19]
            return None if is_later else read(entry, *others, **named)

        module.Link.from_json = staticmethod(from_json)


def run_hidden_namesake():
    """Runs the project's own sitecustomize, which this one hides."""
    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, LinkFilter())
run_hidden_namesake()
