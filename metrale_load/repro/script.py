"""The script for a bug report. All that came from a run stands in it between single quotes, or as a number."""

import json
import shlex
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from metrale_load.client.session import PATHS
from metrale_load.repro.scene import Call, Scene
from metrale_load.repro.search import Found, tries_to_see
from metrale_load.repro.sender import Sender
from metrale_load.repro.signs import Examiner, Sign
from metrale_load.text import one_line
from scoring.codes import codes_in
from scoring.records import Answer, Failure, Result

_SALT = '{"cache_salt": "'


def render(title: str, scene: Scene, sender: Sender, examiner: Examiner, found: Found) -> str:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"quoted": shlex.quote, "comment": one_line}
    arrangement = found.arrangement
    calls = [sender.subject, *arrangement.others]
    return environment.from_string(Path(__file__).with_name("script.sh").read_text(encoding="utf-8")).render(
        title=title,
        found=found,
        endpoint=sender.server.endpoint,
        bodies=[(each.request.id, _body(sender, each)) for each in calls],
        sends={each: _send(sender, each, number) for number, each in enumerate(calls)},
        subject=sender.subject,
        delays=arrangement.delays(sender.subject),
        rounds=max(3, tries_to_see(found.rate, 40)),
        by_failure=found.sign is Sign.FAILURE,
        telltales=telltales(scene, examiner, found),
    )


def telltales(scene: Scene, examiner: Examiner, found: Found) -> list[str]:
    """Text that the script's view of a reply holds when it is faulty. With none, it compares with the reply alone."""
    results = [scene.faulty.result, *(each.result for each in found.hits)]
    if found.sign in (Sign.LEAK, Sign.OLD_LEAK):
        sent = [code for each in found.arrangement.others for code in codes_in(str(each.request.body), scene.nonce)]
        seen = [code for each in results if isinstance(each, Answer) for code in examiner.foreign(each)]
        return sorted({*seen, *(code for code in sent if code not in str(scene.faulty.request.body))})
    views = {view for each in results for view in _views(each, scene, examiner)}
    repeats = len({_words(each.result) for each in found.hits}) <= (len(found.hits) + 1) // 2
    by_change = found.sign is Sign.CHANGE or (not repeats and examiner.steady)
    return [] if by_change and found.arrangement.others else sorted(views)


def _views(result: Result, scene: Scene, examiner: Examiner) -> set[str]:
    """Both ways in which servers write text in JSON. The counts matter only where the words are the sound reply's."""
    if isinstance(result, Failure):
        return {f"failed: HTTP {result.status}" if result.status else "failed"}
    counts = ""
    if any(_words(each.result) == _words(result) for each in scene.twins):
        counts = f" finish={result.finish} completion_tokens={result.completion_tokens or 0} "
        counts += f"prompt_tokens={result.prompt_tokens or 0} " * examiner.by_prompt_tokens
    return {one_line(json.dumps(_words(result), ensure_ascii=each) + counts) for each in (True, False)}


def _words(result: Result) -> str:
    """As the script's `words` joins them."""
    choices = () if isinstance(result, Failure) else result.choices
    calls = [call for each in choices for call in each.tool_calls]
    parts = [each.reasoning for each in choices] + [each.text for each in choices]
    return "".join(parts + [each.name for each in calls] + [each.arguments for each in calls])


def _body(sender: Sender, call: Call) -> str:
    """A shell word. A salt comes first, so that the script can put its own before it."""
    body = sender.outgoing(call, "").body
    if "cache_salt" not in body:
        return shlex.quote(json.dumps(body))
    rest = json.dumps({"cache_salt": ""} | body).removeprefix(_SALT)
    return f"""'{_SALT}'"$salt"{shlex.quote(rest)}"""


def _send(sender: Sender, call: Call, number: int) -> str:
    request = call.request
    return f"body_{number} | send {PATHS[request.api]} {request.hang_up or sender.server.endpoint.timeout:.3f}"
