"""The matrix's probes, worded so that a model of 135 million parameters can answer them."""

from typing import Any

from metrale_load.samples.chat import chat, tool
from metrale_load.samples.document import document, fitting
from scoring.gates.matrix import FUNCTION, Probe
from scoring.records import Request
from scoring.wanted import Wanted

_QUESTIONS = {
    "capital": ("What is the capital of France?", ("Paris",)),
    "planet": ("What is the largest planet?", ("Jupiter",)),
    "opposite": ("What is the opposite of hot?", ("cold", "cool")),
}
_TIMINGS = 3
_TIMED_TOKENS = 64
_BUDGET = 96


def probes(round: str, seed: int, long_tokens: int, context: int | None) -> dict[Probe, list[Request]]:
    """In the order to send them. The long prompt is last, since it is the likeliest to bring a server down."""

    def ask(name: str, prompt: str, budget: int = _BUDGET, about: Wanted | None = None, **fields: Any) -> Request:
        return chat(f"{round}/{name}", prompt, budget, thinking=False, about=about, **fields)

    program = f"Write a Python function {FUNCTION}(a, b) that returns the sum of a and b. Reply with the code only."
    weather = tool("get_weather", "Get the weather in a city.", city="string")
    call = Wanted(("Lisbon",), "get_weather", "city")
    story = "Tell a long story about a lighthouse keeper."
    text = document(seed, fitting(long_tokens, context, _BUDGET + 100), facts=1)
    [fact] = text.facts
    return {
        Probe.COHERENCE: [
            ask(name, f"{question} Answer briefly.", about=Wanted(words))
            for name, (question, words) in _QUESTIONS.items()
        ],
        Probe.CODEGEN: [ask("codegen", program, 4 * _BUDGET)],
        Probe.TOOL_CALL: [ask("tool-call", "What is the weather in Lisbon?", 2 * _BUDGET, call, tools=[weather])],
        Probe.SPEED: [chat(f"{round}/speed-{n + 1}", story, _TIMED_TOKENS) for n in range(_TIMINGS)],
        Probe.LONG_CONTEXT: [ask("long-context", text.prompt("of the day", fact.question), about=fact.wanted)],
    }
