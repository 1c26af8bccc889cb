"""Reads YAML nodes as the type that the plan wants there, so that `model: 3.5` is text and errors have a line."""

import math
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import yaml
from msgspec import inspect as types

from metrale_load.errors import InputError
from scoring.gates import GATES, judge_of

_UNITS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600, "d": 86400}
_SPAN = re.compile(rf"(\d+\.?\d*|\.\d+)\s*({'|'.join(sorted(_UNITS, key=len, reverse=True))})\s*")
_MOST_NODES = 200_000  # aliases can make a small file expand without end


class Loader(yaml.SafeLoader):
    pass


class Dumper(yaml.SafeDumper):
    pass


# YAML 1.1 reads 1e-5 as text.
yaml.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?\d+(\.\d+)?[eE][-+]?\d+$"), None, Loader, Dumper)


def seconds(text: str) -> float:
    if re.fullmatch(f"(?:{_SPAN.pattern})+", text := text.lower()):
        return sum(float(number) * _UNITS[unit] for number, unit in _SPAN.findall(text))
    return float(text)


def nearest(word: str, valid: list[str]) -> str:
    close = get_close_matches(word.lower(), valid, n=1, cutoff=0)
    return f"the nearest valid one is {close[0]!r} (of {', '.join(valid)})" if close else "there are none"


class Reader:
    def __init__(self, source: str, folder: Path) -> None:
        self._source = source
        self._folder = folder
        self._yaml = yaml.SafeLoader("")
        self._targets: list[str] = []
        self._nodes = 0

    def read(self, node: yaml.Node, kind: types.Type, key: str = "") -> Any:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            self._refuse(node, key, f"the plan expands to more than {_MOST_NODES:,} values")
        match kind:
            case types.Metadata(extra={"is": str(meaning)}):
                return self._special(node, kind.type, key, meaning)
            case types.UnionType():
                return self._one_of(node, kind, key)
            case types.StructType():
                return self._section(node, kind, key)
            case types.DictType():
                pairs = self._pairs(node, key).items()
                return {name: self.read(value, kind.value_type, f"{key}.{name}") for name, (_, value) in pairs}
            case types.ListType():
                if self._source and re.fullmatch(r"\d{1,3}(,[1-9]\d\d)+", str(node.value)):
                    self._refuse(node, key, f"{node.value!r} could be one number or a list; write the list in brackets")
                return [self.read(item, kind.item_type, key) for item in _items(node)]
            case types.AnyType():
                return self._json(node, key)
        return self._scalar(node, kind, key)

    def _special(self, node: yaml.Node, kind: types.Type, key: str, meaning: str) -> Any:
        if meaning == "gates":
            pairs = self._known_pairs(node, key, list(GATES)).items()
            return {name: self.read(at, types.type_info(judge_of(name).Config), f"{key}.{name}") for name, at in pairs}
        if meaning == "duration":
            try:
                node = yaml.ScalarNode(node.tag, repr(seconds(str(node.value))), node.start_mark)
            except ValueError:
                self._refuse(node, key, "expected a duration, such as 90s, 10m or 1h30m")
        value = self.read(node, kind, key)
        if meaning == "target" and value not in self._targets:
            self._refuse(node, key, f"no target is named {value!r}; {nearest(value, self._targets)}")
        if meaning == "path":
            return str((self._folder / os.path.expanduser(value)).absolute())  # noqa: PTH111 (never raises)
        return value

    def _one_of(self, node: yaml.Node, kind: types.UnionType, key: str) -> Any:
        if _is_null(node) and kind.includes_none:
            return None
        options = [each for each in kind.types if not isinstance(each, types.NoneType)]
        if any(isinstance(each, types.LiteralType) and node.value in each.values for each in options):
            return node.value
        return self.read(node, options[0], key)

    def _section(self, node: yaml.Node, kind: types.StructType, key: str) -> Any:
        given = self._known_pairs(node, key, [field.encode_name for field in kind.fields])
        values: dict[str, Any] = {}
        for field in kind.fields:
            inner = f"{key}.{field.encode_name}".lstrip(".")
            if field.encode_name in given:
                values[field.name] = self.read(given[field.encode_name], field.type, inner)
            elif field.required:
                wants_target = isinstance(field.type, types.Metadata) and field.type.extra == {"is": "target"}
                if not wants_target or len(self._targets) != 1:
                    self._refuse(node, key, f"{field.encode_name} is missing")
                values[field.name] = self._targets[0]
            if inner == "targets":
                self._targets = list(values["targets"])
        try:
            return kind.cls(**values)
        except ValueError as error:
            self._refuse(node, key, str(error))

    def _scalar(self, node: yaml.Node, kind: types.Type, key: str) -> Any:
        text = node.value if isinstance(node, yaml.ScalarNode) and not _is_null(node) else None
        match kind:
            case types.StrType():
                return text if text is not None else self._refuse(node, key, "expected text")
            case types.LiteralType():
                valid = [str(each) for each in kind.values]
                return text if text in valid else self._refuse(node, key, f"expected {' or '.join(valid)}")
            case types.BoolType():
                value = self._yaml.bool_values.get(str(text).lower())
                return value if value is not None else self._refuse(node, key, "expected true or false")
            case types.IntType() | types.FloatType():
                return self._number(node, kind, key, text or "")
        raise TypeError(f"a plan cannot hold {kind}")

    def _number(self, node: yaml.Node, kind: types.IntType | types.FloatType, key: str, text: str) -> float:
        whole = isinstance(kind, types.IntType)
        try:
            number = int(text) if whole else float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            self._refuse(node, key, f"expected a {'whole ' * whole}number" + f", not {text!r}" * bool(text))
        if not abs(number) < 2**63:
            self._refuse(node, key, "the number is out of range")
        if kind.gt is not None and number <= kind.gt:
            self._refuse(node, key, f"must be above {kind.gt}")
        if kind.ge is not None and number < kind.ge:
            self._refuse(node, key, f"must be at least {kind.ge}")
        if kind.le is not None and number > kind.le:
            self._refuse(node, key, f"must be at most {kind.le}")
        return number

    def _json(self, node: yaml.Node, key: str) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self.read(node, types.DictType(types.StrType(), types.AnyType()), key)
        if isinstance(node, yaml.SequenceNode):
            return self.read(node, types.ListType(types.AnyType()), key)
        kind = node.tag.removeprefix("tag:yaml.org,2002:")
        if kind in ("str", "timestamp") or ":" in node.value:  # YAML 1.1 reads 12:30 as 750
            return node.value
        if kind in ("bool", "int") and re.fullmatch(r"yes|no|on|off|[-+]?0\d+", node.value, re.IGNORECASE):
            self._refuse(node, key, f"{node.value} could be text or a value; quote it, or write it as JSON would")
        if kind not in ("null", "bool", "int", "float"):
            self._refuse(node, key, "JSON cannot hold this kind of value")
        try:
            value = self._yaml.construct_object(node)
        except (ValueError, KeyError):
            return node.value
        return node.value if isinstance(value, float) and not math.isfinite(value) else value

    def _pairs(self, node: yaml.Node, key: str) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        if _is_null(node):
            return {}
        if not isinstance(node, yaml.MappingNode):
            self._refuse(node, key, "expected keys with values")
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for name, value in node.value:
            if name.tag.endswith(":merge"):
                for parent in _items(value):
                    self.read(name, types.StrType(), key)  # counts towards the limit
                    merged = self._pairs(parent, key) | merged
            elif value.value == "" and _is_null(value) and ":" in str(name.value) and not getattr(name, "style", None):
                self._refuse(name, key, "a colon needs a space after it")  # not echoed: it may hold a key
            elif (text := self.read(name, types.StrType(), key)) in own:
                self._refuse(name, key, f"the key {text!r} is repeated")
            else:
                own[text] = name, value
        return merged | own

    def _known_pairs(self, node: yaml.Node, key: str, valid: list[str]) -> dict[str, yaml.Node]:
        pairs = self._pairs(node, key)
        for name, (at, _) in pairs.items():
            if name not in valid:
                self._refuse(at, key, f"unknown key {name!r}; {nearest(name, valid)}")
        return {name: value for name, (_, value) in pairs.items()}

    def _refuse(self, node: yaml.Node, key: str, why: str) -> NoReturn:
        place = f"{self._source}, line {node.start_mark.line + 1}" if self._source else ""
        raise InputError(": ".join(filter(None, [place, key, why])))


def _is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def _items(node: yaml.Node) -> list[yaml.Node]:
    """One value stands for a list of one, and `1,4` for a list of two."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    if isinstance(node, yaml.ScalarNode) and re.fullmatch(r"[1-9]\d*(\s*,\s*[1-9]\d*)+", node.value):
        return [yaml.ScalarNode(node.tag, part, node.start_mark) for part in node.value.split(",")]
    return [] if _is_null(node) else [node]
