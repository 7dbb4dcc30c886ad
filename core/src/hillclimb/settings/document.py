"""YAML as people type it, with the place that each key came from."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from hillclimb.errors import ConfigError

MAX_BYTES = 1_000_000
MAX_KEYS = 100_000  # aliases can make a small file unfold into a huge value

KeyPath = tuple[str, ...]


@dataclass(frozen=True)
class Document:
    data: dict[str, Any] = field(default_factory=dict)
    origins: dict[KeyPath, str] = field(default_factory=dict)  # "climb.yaml:4", "--attempts"
    flags: dict[str, Any] = field(default_factory=dict)  # the part of `data` that no file gave

    @classmethod
    def of(cls, dotted_key: str, value: Any, origin: str = "") -> "Document":
        """A document with one setting."""
        path = tuple(dotted_key.split("."))
        for key in reversed(path):
            value = {key: value}
        return cls(value, {tuple(map(canonical, path)): origin} if origin else {})

    def __or__(self, later: "Document") -> "Document":
        return Document(
            merged(self.data, later.data),
            self.origins | later.origins,
            merged(self.flags, later.flags),
        )

    def as_flags(self) -> "Document":
        return Document(self.data, self.origins, self.data)

    def origin(self, path: KeyPath) -> str:
        """Where this key was given, or else the nearest key around it or the first inside it."""
        path = tuple(map(canonical, path))
        inner = [key for key in self.origins if path and key[: len(path)] == path]
        outer = [path[:length] for length in range(len(path), -1, -1)]
        return next((self.origins[key] for key in inner + outer if key in self.origins), "")


def canonical(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: merged(earlier.get(key), value) for key, value in later.items()}


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, `010` as ten, and `1:30` and dates as text, as YAML 1.2 does."""


_TAG = "tag:yaml.org,2002:"
_Loader.yaml_implicit_resolvers = {
    first: [rule for rule in rules if not rule[0].endswith(("int", "float", "timestamp", "value"))]
    for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _kind, _pattern in {
    "int": r"[-+]?\d[\d_]*",
    "float": r"[-+]?((\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF|nan|NaN|NAN))",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?a){_pattern}$"), "+-.0123456789")
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value))


def read_document(path: Path, *, allow_repeats: bool = False) -> Document:
    """With `allow_repeats`, a key that is given twice has its last value."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is over {MAX_BYTES:,} bytes. Keep data in files of its own.")
    data, origins = parse(content, str(path), allow_repeats=allow_repeats)
    if not isinstance(data, dict | None):
        raise ConfigError(f"{path} must hold settings, one `key: value` a line.")
    return Document(data or {}, {(): str(path)} | origins)


def parse(
    content: str | bytes, source: str, *, allow_repeats: bool = False
) -> tuple[Any, dict[KeyPath, str]]:
    try:
        loader = _Loader(content)
        node = loader.get_single_node()
        if node is None:
            return None, {}
        origins = _origins(node, source, allow_repeats)
        return loader.construct_document(node), origins
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(
            f"{source}{line}: this is not valid YAML: {error.problem}. "
            f"Indent with spaces, and put quotes around text that has `: ` or `#` in it."
        ) from None
    except yaml.reader.ReaderError as error:
        raise ConfigError(f"{source} is not text ({error.reason}). Save it as UTF-8.") from None
    except ConfigError:
        raise
    except (ValueError, LookupError, AttributeError, RecursionError) as error:
        raise ConfigError(f"{source} has a value that cannot be read: {error}.") from None


def _origins(root: yaml.Node, source: str, allow_repeats: bool) -> dict[KeyPath, str]:
    origins: dict[KeyPath, str] = {}
    nodes: list[tuple[KeyPath, yaml.Node]] = [((), root)]
    for path, node in nodes:  # grows while it is walked
        if len(nodes) > MAX_KEYS or len(path) > 50:
            raise ConfigError(f"{source} is nested too deeply or has over {MAX_KEYS:,} values.")
        if isinstance(node, yaml.SequenceNode):
            nodes += [((*path, str(number)), item) for number, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                inner = (*path, canonical(key.value))
                place = f"{source}:{key.start_mark.line + 1}"
                if inner in origins and not allow_repeats:
                    raise ConfigError(
                        f"{place}: {key.value} is already given at {origins[inner]}. Keep one."
                    )
                origins[inner] = place
                nodes.append((inner, value))
    return origins
