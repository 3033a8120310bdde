"""A program's files on disk."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from glsl_dsl.emit.manifest import file_stem


def manifest_file(name: str) -> str:
    return file_stem(name) + ".json"


def bundle_files(manifest: Mapping[str, Any], sources: Mapping[str, str]) -> dict[str, str]:
    return {**sources, manifest_file(manifest["name"]): json.dumps(manifest, indent=2) + "\n"}


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def read_bundle(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    manifest = json.loads(path.read_text(encoding="utf-8-sig"))
    names = [described["file"] for described in manifest["passes"]]
    names += [manifest["vertex"]] if "vertex" in manifest else []
    return manifest, {name: (path.parent / name).read_text(encoding="utf-8-sig") for name in names}
