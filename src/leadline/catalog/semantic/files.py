"""Finds and reads the files that define a project's metrics."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leadline.catalog import dbt
from leadline.catalog.entries import number
from leadline.catalog.semantic.definitions import Definitions, Spec
from leadline.core.errors import BadInput
from leadline.core.folders import drafted, private_folder
from leadline.core.progress import Progress

_CACHE_FORMAT = 1
_LARGEST_YAML_BYTES = 50_000_000
_NOT_SOURCE = {"target", "dbt_packages", "logs", "node_modules", "site-packages"}
_DEFINES_MODELS = re.compile(rb"\bsemantic_models?\W{0,3}:")
_RELEVANT = re.compile(rb"\b(?:semantic_models?|metrics?|time_spine|alias)\W{0,3}:")


@dataclass(frozen=True, slots=True)
class ProjectFiles:
    """What `--dbt` names, as it is now. Two are equal if no file has changed."""

    root: Path
    paths: tuple[Path, ...]
    stamps: tuple[object, ...]

    @classmethod
    def of(cls, root: Path) -> "ProjectFiles":
        """dbt's semantic manifest is preferred, since only dbt can fill in variables and macros."""
        built = [path for place in dbt.places(root) if (path := place / dbt.SEMANTIC).is_file()]
        paths = built[:1] or [*filter(dbt.is_manifest, dbt.artifacts(root)), *_yaml_files(root)]
        return cls(root, tuple(paths), tuple(map(dbt.stamp, paths)))

    def read(self, cache: Path, progress: Progress) -> Definitions:
        origin = self.paths[0] if self.paths else self.root
        try:
            if origin.name != dbt.SEMANTIC:
                return Definitions(self._cached(cache), str(origin))
            if edited := self._edited_after(origin):
                progress.notice(f"{edited} changed after dbt read it. Run `dbt parse` to use it.")
            return Definitions(dbt.load(origin), str(origin))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise BadInput(
                f"{origin} holds no semantic models that Leadline can read ({error!r}).",
                remedy="Run `dbt parse` again.",
            ) from error

    def _edited_after(self, manifest: Path) -> Path | None:
        built, files = manifest.stat().st_mtime, filter(Path.is_file, _yaml_files(self.root))
        later = (path for path in files if path.stat().st_mtime > built)
        return next((path for path in later if _mentions(_RELEVANT, _content(path))), None)

    def _cached(self, folder: Path) -> Spec:
        """Parsing the YAML of thousands of metrics takes seconds, so its outcome is kept."""
        file, key = folder / f"{number(str(self.root)):016x}.json", ascii([_CACHE_FORMAT, self])
        with suppress(OSError, ValueError, KeyError):
            cached: Spec = json.loads(file.read_bytes())[key]
            return cached
        manifest = self._manifest()
        with suppress(OSError), drafted(private_folder(folder) / file.name) as draft:
            draft.write_text(json.dumps({key: manifest}, default=str))
        return manifest

    def _manifest(self) -> Spec:
        built = list(filter(dbt.is_manifest, self.paths))
        contents = {path: _content(path) for path in self.paths if path not in built}
        if any(_mentions(_DEFINES_MODELS, each) for each in contents.values()):
            from leadline.catalog.semantic.dbt_yaml import manifest_of
            from leadline.catalog.semantic.yaml_entries import documents

            relevant = (pair for pair in contents.items() if _mentions(_RELEVANT, pair[1]))
            return manifest_of(each for pair in relevant for each in documents(*pair))
        if not built:
            raise BadInput(
                f"{self.root} holds no dbt manifest.json, and no YAML with `semantic_models`.",
                remedy="Run `dbt docs generate`, or define a semantic model there.",
            )
        # The `metrics` of a manifest without semantic models are of dbt's older, unrelated kind.
        layered = [each for each in map(dbt.load, built) if each.get("semantic_models")]
        return {
            part: [entry for each in layered for entry in each[part].values()]
            for part in ("semantic_models", "metrics")
        }


def _yaml_files(root: Path) -> Iterable[Path]:
    return [root] if root.is_file() and root.suffix.lower() in dbt.YAML else _yaml_below(root)


def _yaml_below(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(each for each in folders if each not in _NOT_SOURCE and each[0] != ".")
        for name in sorted(names):
            if name.lower().endswith(dbt.YAML) and not name.startswith((".", "dbt_project.")):
                yield Path(folder, name)


def _mentions(keys: re.Pattern[bytes], content: bytes) -> bool:
    """Other YAML in the folder is none of our business. UTF-16 has a zero beside each letter."""
    return keys.search(content.replace(b"\0", b"")) is not None


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_YAML_BYTES:
            raise BadInput(f"{path} is larger than 50 MB.", remedy="Split it into several files.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error}", remedy="Mend or remove it.") from error
