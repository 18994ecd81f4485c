"""Reading YAML, within limits that keep reading quick."""

from pathlib import Path
from typing import Any

import yaml

from gpucodegen.errors import UserError

LARGEST_BYTES = 16_000_000
DEEPEST = 32
MOST_VALUES = 2_000_000  # With every alias written out.


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would silently take the last, and what is past the limits."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._depth = self._values = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        mark, before = self.peek_event().start_mark, self._values  # type: ignore[no-untyped-call]
        is_alias = self.check_event(yaml.AliasEvent)
        self._depth += 1
        if self._depth > DEEPEST:
            raise _refusal(f"it nests more than {DEEPEST} deep, which is the limit", mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        self._values += self._sizes.get(node, MOST_VALUES) if is_alias else 1  # An alias may hold itself.
        self._sizes[node] = self._values - before
        if self._values > MOST_VALUES:
            raise _refusal(f"it holds more than {MOST_VALUES:,} values, which is the limit", mark)
        if isinstance(node, yaml.MappingNode) and not is_alias:
            _require_distinct_keys(node)
        return node


def _require_distinct_keys(node: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
        if key.value in lines:
            raise _refusal(f"{key.value} is set twice, first on line {lines[key.value]}", key.start_mark)
        lines[key.value] = key.start_mark.line + 1


def _refusal(problem: str, mark: yaml.Mark) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def read_yaml(path: Path, needs: str = "") -> dict[str, Any]:
    """`needs` says what to add, if the file may not be empty."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_BYTES + 1)
        if len(content) > LARGEST_BYTES:
            raise UserError(f"{path}: is over {LARGEST_BYTES // 10**6} MB, which is the limit for YAML")
        data = yaml.load(content, _Loader)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else path
        raise UserError(f"{place}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise UserError(f"{path}: not readable as text; save it as UTF-8") from None
    except ValueError as error:  # Such as a date that does not exist.
        raise UserError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(data, dict | None):
        raise UserError(f"{path}: expected lines of the form `key: value`")
    if needs and not data:
        raise UserError(f"{path}: is empty; add {needs}")
    return data or {}
