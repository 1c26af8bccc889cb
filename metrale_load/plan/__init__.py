"""YAML to a typed, checked plan, and back."""

from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.inspect import type_info

from metrale_load.errors import InputError
from metrale_load.files import read_small
from metrale_load.plan.model import Plan, Target
from metrale_load.plan.reader import Dumper, Loader, Reader

__all__ = ["Plan", "Target", "build", "dump", "load", "parse"]


def load(path: Path) -> Plan:
    return parse(read_small(path, "a plan"), str(path), path.parent)


def parse(text: str | bytes, source: str = "", folder: Path = Path()) -> Plan:
    try:
        node = yaml.compose(text, Loader)
        if node is None:
            raise InputError(f"{source}: the plan is empty")
        plan: Plan = Reader(source, folder).read(node, type_info(Plan))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}, line {line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not valid YAML: it is not UTF-8 text, or holds a control character") from None
    except RecursionError:
        raise InputError(f"{source}: the plan is nested too deeply") from None
    return plan


def build(**keys: Any) -> Plan:
    """A plan from a command's options, checked as a file would be. Keys set to None are left out."""
    return parse(dump(keys))


def dump(plan: Plan | dict[str, Any]) -> str:
    return yaml.dump(_given(plan), Dumper=Dumper, sort_keys=False)


def _given(value: Any) -> Any:
    """Plain data, without what is unset or empty by default."""
    if isinstance(value, msgspec.Struct):
        fields = {field.encode_name: getattr(value, field.name) for field in msgspec.structs.fields(value)}
        return _given({key: each for key, each in fields.items() if each not in ({}, [], "")})
    if isinstance(value, dict):
        return {key: each if key == "extra_body" else _given(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_given(each) for each in value]
    return str(value) if isinstance(value, Path) else value
