"""YAML settings (configs, presets, recipes), with errors that name the line and the field."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.cells import typed_number

MAX_SETTINGS_BYTES = 200_000
MAX_NESTING = 20
MAX_VALUES = 20_000


class Settings(BaseModel):
    """Base of everything read from YAML: keys in any letter case, and no unknown ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        tidy = {}
        for key, value in given.items():
            name = field_name(key)
            if name in tidy:
                raise ValueError(f"{name} is given twice")
            field = cls.model_fields.get(name)
            if field and field.annotation in (float, float | None) and isinstance(value, str):
                with suppress(ValueError):  # Pydantic refuses it next, and names the field.
                    value = typed_number(value)
            tidy[name] = value
        return tidy


class _Loader(yaml.SafeLoader):
    """Keeps 010, 1.10 and 12:30 as typed. YAML would make the wearer 010 into 8."""

    def construct_number(self, node: yaml.ScalarNode) -> object:
        number = yaml.SafeLoader.yaml_constructors[node.tag](self, node)
        return number if str(number) == node.value or node.value[:2] == "0x" else node.value


for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_number)

S = TypeVar("S", bound=BaseModel)


def read_settings(path: Path, schema: type[S]) -> S:
    """Validators can find the file's folder, for relative paths, in `context["folder"]`."""
    root, values = _parse(path)
    try:
        return schema.model_validate(values, context={"folder": path.parent})
    except ValidationError as error:
        line = _line_of(root, error.errors()[0]["loc"])
        raise EdgeAdaptError(f"{path}, line {line}: {describe_invalid(error)}.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    return _parse(path)[1]


def describe_invalid(error: ValidationError) -> str:
    return describe_problems(error.errors())


def describe_problems(found: Sequence[Any]) -> str:
    """The first few problems, each after the field that it is about."""
    problems = []
    for problem in found[:3]:
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            message = "there is no such field; check its spelling and its place"
        field = ".".join(str(part) for part in problem["loc"])
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems).encode(errors="replace").decode()


def field_name(key: object) -> str:
    return str(key).strip().casefold().replace("-", "_")


def _parse(path: Path) -> tuple[yaml.Node | None, dict[str, Any]]:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_SETTINGS_BYTES + 1)  # PyYAML decodes it, strictly.
    except OSError as error:
        raise EdgeAdaptError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(text) > MAX_SETTINGS_BYTES:
        raise EdgeAdaptError(f"{path} is too long for settings: the limit is 200 kB.")
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        if root is not None:
            _check_tree(path, root)
        values = yaml.load(text, _Loader)
    except yaml.reader.ReaderError as error:
        line = text[: error.position].count(b"\n") + 1
        raise EdgeAdaptError(
            f"{path}, line {line} is not UTF-8 text. Save the file as UTF-8."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise EdgeAdaptError(
            f"{path}, line {line}: this is not valid YAML ({error.problem}). "
            "Indent with spaces, and quote text that has punctuation."
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise EdgeAdaptError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise EdgeAdaptError(f"{path} must hold settings, one `name: value` to a line.")
    return root, values


def _check_tree(path: Path, root: yaml.Node) -> None:
    """Refuse repeated keys, which YAML lets the last one win, and aliases that multiply."""
    pending = [(root, 0)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_NESTING:
            break
        if isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, child in node.value:
                if (name := field_name(key.value)) in seen:
                    raise EdgeAdaptError(
                        f"{path}, line {key.start_mark.line + 1}: {name} is given twice. Keep one."
                    )
                seen.add(name)
                pending.append((child, depth + 1))
    raise EdgeAdaptError(
        f"{path} is past the limits for settings: {MAX_NESTING} levels and {MAX_VALUES:,} values."
    )


def _line_of(node: yaml.Node | None, location: tuple[int | str, ...]) -> int:
    line = 0
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, child in node.value:
                if field_name(key.value) == part:
                    node, line = child, key.start_mark.line
                    break
        elif (
            isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value)
        ):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1
