"""The plan of `compare`: two servers, a stored run and a server, or one server alone and under load."""

from pathlib import Path
from typing import Any

from metrale_load.errors import InputError
from metrale_load.plan import Plan, build

Keys = dict[str, Any]


def against_itself(target: Keys, gate: Keys, **keys: Any) -> Plan:
    lanes = {"default": {"sync": "server", "async": "server"}}
    equivalence = gate | {"lanes": lanes, "reference_concurrency": 1}
    return build(targets={"server": target}, gates={"equivalence": equivalence}, **keys)


def two_servers(sync: Keys, other: Keys, gate: Keys, **keys: Any) -> Plan:
    return build(targets={"sync": sync, "async": other}, gates={"equivalence": gate}, **keys)


def against_run(folder: Path, other: Keys, gate: Keys, **keys: Any) -> Plan:
    """The legs are laid out as the stored ones were. Its samples are sent again, unless the options make others."""
    from metrale_load.gates.equivalence.recording import Recording

    if not folder.exists():
        raise InputError(f"{folder} is neither a run folder nor a URL, such as http://127.0.0.1:8000.")
    stored = Recording.read(str(folder), "default").config
    makes_samples = any(each is not None for each in (gate.get("dataset"), gate.get("max_tokens"), keys.get("seed")))
    as_stored = {
        "recorded_samples": not makes_samples,
        "control": stored.control,
        "reference_concurrency": stored.reference_concurrency,
    }
    return two_servers({"recorded": folder}, other, gate | as_stored, **keys)
