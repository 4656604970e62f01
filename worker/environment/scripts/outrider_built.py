"""Finds the modules that an install made inside its checkout, which other checkouts lack.

These are compiled extensions and generated version files. The checkout's own files come first.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

WORKSPACE = "/workspace"
BUILT = sys.prefix.rpartition("/")[0] + "-built"


class BuiltFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        folders = [str(folder) for folder in (sys.path if path is None else path)]
        built = [
            BUILT + folder[len(WORKSPACE) :] for folder in folders if folder.startswith(WORKSPACE)
        ]
        spec = PathFinder.find_spec(name, built)
        # A folder with no file of its own is only what is left of the installed commit.
        return spec if spec is not None and spec.has_location else None


sys.meta_path.append(BuiltFinder())
