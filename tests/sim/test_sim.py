import base64
import contextlib
import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
import requests
from PIL import Image

COMMAND = [sys.executable, "-m", "metrale_load.sim", "--port", "0", "--ttft", "0", "--tpot", "0"]
PREFLIGHT = "What is 2+2? Respond with just the number."
STORIES = [f"Tell story number {number}, slowly, and take as many words as it needs." for number in range(40)]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "parameters": CITY}}]
WEATHER = 'What is the weather in "Oslo" and in "Lima"?'
LOGPROBS = {"logprobs": True, "top_logprobs": 3, "max_tokens": 48}


class Sim:
    def __init__(self, url):
        self.url = url

    def get(self, path):
        return requests.get(self.url + path, timeout=30)

    def send(self, path, body=None, timeout=30, **options):
        return requests.post(self.url + path, json=body, timeout=timeout, **options)

    def post(self, content, timeout=30, **fields):
        body = {"messages": [{"role": "user", "content": content}], "temperature": 0, **fields}
        return self.send("/v1/chat/completions", body, timeout, stream=fields.get("stream", False))

    def choice(self, content, **fields):
        return self.post(content, **fields).json()["choices"][0]

    def text(self, content, **fields):
        return self.choice(content, **fields)["message"]["content"]

    def usage(self, content, **fields):
        return self.post(content, **fields).json()["usage"]

    def cached(self, content, **fields):
        return self.usage(content, **fields)["prompt_tokens_details"]["cached_tokens"]

    def arguments(self, content, **fields):
        calls = self.choice(content, tools=TOOLS, **fields)["message"].get("tool_calls", [])
        return [json.loads(call["function"]["arguments"]) for call in calls]

    def events(self, content, **fields):
        body = self.post(content, stream=True, stream_options={"include_usage": True}, **fields).content
        *events, done, _ = body.decode().split("\n\n")
        assert done == "data: [DONE]"
        return [json.loads(event.removeprefix("data: ")) for event in events]

    def await_in_flight(self, count):
        deadline = time.monotonic() + 20
        while self.get("/sim/stats").json()["in_flight"] != count:
            assert time.monotonic() < deadline
            time.sleep(0.01)


@contextlib.contextmanager
def serve(*options):
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen([*COMMAND, *options], stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                yield Sim(process.stdout.readline().strip().removeprefix("listening on "))
            finally:
                process.kill()
        log.seek(0)
        assert log.read().decode() == ""


@pytest.fixture(scope="module")
def sim():
    with serve() as healthy:
        yield healthy


def picture(side):
    file = io.BytesIO()
    Image.new("RGB", (side, side), "red").save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def about(url):
    return [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "Go on."}]


def changed_words(one, other):
    return sum(a != b for a, b in zip(one.split(), other.split(), strict=True))


def drift_and_fork(one, other):
    """The mean drift of shared top tokens up to the fork, and the gap there (None without a fork)."""
    drifts = []
    for a, b in zip(one["logprobs"]["content"], other["logprobs"]["content"], strict=True):
        left, right = ({top["token"]: top["logprob"] for top in side["top_logprobs"]} for side in (a, b))
        drifts += [abs(left[token] - right[token]) for token in left if token in right]
        if a["token"] != b["token"]:
            return statistics.mean(drifts), a["logprob"] - left[b["token"]] + b["logprob"] - right[a["token"]]
    return statistics.mean(drifts), None


def test_a_reply_depends_on_its_request_alone(sim):
    texts = [sim.text(story) for story in STORIES[:8]]
    assert len(set(texts)) == 8
    assert texts == [sim.text(story, cache_salt="other", logprobs=True) for story in STORIES[:8]]


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [(PREFLIGHT, "4"), ("What is 12 * 11?", "12 * 11 = 132"), ("Repeat this: né \ud800\u2028", "né \ud800\u2028")],
)
def test_known_answers_are_right(sim, prompt, answer):
    assert sim.text(prompt) == answer


@pytest.mark.parametrize(
    ("prompt", "fields", "finish"),
    [
        ("Расскажи о море 🌊", {}, "stop"),
        (STORIES[0], {"max_completion_tokens": 5}, "length"),
        (STORIES[0], {"chat_template_kwargs": {"enable_thinking": True}}, "stop"),
        (WEATHER, {"tools": TOOLS}, "tool_calls"),
        (WEATHER, {"tools": TOOLS, "max_tokens": 4}, "length"),
    ],
)
def test_both_paths_say_the_same(sim, prompt, fields, finish):
    *events, last = sim.events(prompt, cache_salt=f"streamed {fields}", **fields)
    whole = sim.post(prompt, cache_salt=f"blocking {fields}", **fields).json()
    deltas, message = [event["choices"][0]["delta"] for event in events], whole["choices"][0]["message"]
    for channel in ("content", "reasoning"):
        assert "".join(delta.get(channel, "") for delta in deltas) == (message.get(channel) or "")
    assert ("reasoning" in message) == ("chat_template_kwargs" in fields)
    pieces = [piece for delta in deltas for piece in delta.get("tool_calls", [])]
    for index, call in enumerate(message.get("tool_calls", [])):
        arguments = "".join(piece["function"]["arguments"] for piece in pieces if piece["index"] == index)
        assert arguments == call["function"]["arguments"]
        assert call["id"] not in [piece.get("id") for piece in pieces]
    assert events[-1]["choices"][0]["finish_reason"] == whole["choices"][0]["finish_reason"] == finish
    assert last["usage"] == whole["usage"]


def test_stop_strings_and_ignore_eos_set_the_length(sim):
    assert sim.text("Repeat: one two three four", stop=["four", "o th"]) == "one tw"
    assert sim.usage(PREFLIGHT, ignore_eos=True, max_tokens=300)["completion_tokens"] == 300


def test_sampling_varies_unless_it_is_seeded(sim):
    assert sim.text("Hi", temperature=1) != sim.text("Hi", temperature=1)
    assert sim.text("Hi", temperature=1, seed=3) == sim.text("Hi", temperature=1, seed=3)
    assert len({c["message"]["content"] for c in sim.post("Hi", temperature=1, n=2).json()["choices"]}) == 2


def test_tools_are_called_as_often_as_the_prompt_asks(sim):
    assert sim.arguments(WEATHER) == [{"city": "Oslo"}, {"city": "Lima"}]
    assert sim.arguments("How is the weather in New York today?") == [{"city": "New York"}]
    assert sim.arguments(STORIES[0]) == sim.arguments(WEATHER, tool_choice="none") == []
    assert len(sim.arguments(STORIES[0], tool_choice="required")) == 1


def test_json_fits_its_schema(sim):
    fields = {"age": {"type": "integer", "maximum": 9}, "homes": {"type": "array", "items": CITY, "minItems": 3}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    text = sim.text("Invent a cat aged 30.", response_format={"type": "json_schema", "json_schema": {"schema": schema}})
    jsonschema.validate(json.loads(text), schema)


def test_the_cache_serves_whole_blocks_until_it_is_salted_or_reset(sim):
    prompt = "cache " * 40
    assert [sim.cached(prompt), sim.cached(prompt + "more"), sim.cached(prompt, cache_salt="new")] == [0, 32, 0]
    assert sim.cached(prompt, cache_prompt=False) == 32
    sim.send("/reset_prefix_cache")
    assert sim.cached(prompt) == 0


def test_llamacpp_honours_cache_prompt_and_no_salt():
    with serve("--engine", "llamacpp", "--model", "tiny", "--context", "100") as sim:
        prompt = "cache " * 40
        assert [sim.cached(prompt, cache_salt=salt) for salt in "ab"] == [0, 32]
        assert sim.cached(prompt, cache_prompt=False) == 0
        (model,) = sim.get("/v1/models").json()["data"]
        assert (model["id"], model["owned_by"], model["max_model_len"]) == ("tiny", "llamacpp", 100)
        assert sim.post(prompt * 3).status_code == 400


def test_images_count_by_size_and_key_the_cache_in_both_apis(sim):
    small, large = (sim.usage(about(picture(side))) for side in (140, 280))
    assert large["prompt_tokens"] - small["prompt_tokens"] == 75
    assert large["prompt_tokens_details"] == {"cached_tokens": 0}
    content = [{"type": "input_image", "image_url": picture(280)}, {"type": "input_text", "text": "Go on."}]
    reply = sim.send("/v1/responses", {"input": [{"role": "user", "content": content}], "temperature": 0}).json()
    assert reply["usage"]["input_tokens"] == large["prompt_tokens"]
    assert reply["output"][0]["content"][0]["text"] == sim.text(about(picture(280)))


@pytest.mark.parametrize("fields", [{"messages": []}, {"max_tokens": "many"}, {"n": 2}, {"tool_choice": "required"}])
def test_a_bad_request_gets_400(sim, fields):
    assert sim.post("Hi", **fields).status_code == 400


def test_missing_features_are_refused_or_omitted():
    refused = {
        "tools": {"tools": TOOLS},
        "template-kwargs": {"chat_template_kwargs": {}},
        "schema": {"response_format": {"type": "json_object"}},
    }
    lacking = [*refused, "images", "responses", "logprobs", "cache-counts", "n"]
    with serve(*(f"--without={feature}" for feature in lacking)) as sim:
        assert [sim.post("Hi", **fields).status_code for fields in refused.values()] == [400] * 3
        assert sim.post(about(picture(28))).status_code == 400
        assert sim.send("/v1/responses", {"input": "Hi"}).status_code == 404
        reply = sim.post("Hi", n=2, logprobs=True).json()
        assert [choice["logprobs"] for choice in reply["choices"]] == [None]
        assert "prompt_tokens_details" not in reply["usage"]


def test_a_wrong_key_is_echoed():
    with serve("--api-key", "right") as sim:
        wrong, right = (
            sim.send("/v1/responses", {"input": "Hi"}, headers={"Authorization": f"Bearer {key}"})
            for key in ("mistyped", "right")
        )
        assert (wrong.status_code, right.status_code) == (401, 200)
        assert "mistyped" in wrong.text


def test_stats_count_requests_and_repeated_bodies(sim):
    sim.send("/sim/stats")
    before = sim.get("/metrics").text
    for prompt in "aaab":
        sim.events(prompt)
    assert sim.get("/sim/stats").json() == {"requests": 4, "peak": 1, "in_flight": 0, "repeats": 1}
    (moved,) = set(sim.get("/metrics").text.splitlines()) - set(before.splitlines())
    assert moved.startswith("sim_requests_total ")


def test_slots_queue_the_rest_and_a_reply_is_never_early():
    with serve("--slots", "1", "--ttft", "0.05", "--tpot", "0.01") as sim, ThreadPoolExecutor(3) as pool:
        start = time.monotonic()
        list(pool.map(lambda story: sim.events(story, max_tokens=6), STORIES[:3]))
        assert time.monotonic() - start >= 0.3


@pytest.mark.parametrize("fault", ["no-such-fault", "flaky:2", "nth-reply", "stall:1", "empty:1", "hang:x"])
def test_a_bad_fault_exits_2(fault):
    result = subprocess.run([*COMMAND, "--fault", fault], capture_output=True, text=True, timeout=30)
    assert result.returncode == 2
    assert fault in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(("fault", "steady"), [("changed-reply:0.5", True), ("flaky", False)])
def test_a_word_changes_in_some_replies(sim, fault, steady):
    with serve("--fault", fault) as faulty:
        first, second = ([faulty.text(story) for story in STORIES[:16]] for _ in range(2))
        assert faulty.text(PREFLIGHT) == "4"
    assert {changed_words(sim.text(story), text) for story, text in zip(STORIES, first, strict=False)} == {0, 1}
    assert (first == second) is steady


def test_nth_reply_touches_one_request(sim):
    with serve("--fault", "nth-reply:3") as faulty:
        assert [changed_words(sim.text("Hi"), faulty.text("Hi")) for _ in range(4)] == [0, 0, 1, 0]


def test_token_count_changes_nothing_else(sim):
    with serve("--fault", "token-count") as faulty:
        assert faulty.choice("Hi") == sim.choice("Hi")
        assert faulty.usage("Hi")["completion_tokens"] == sim.usage("Hi")["completion_tokens"] + 1


def test_tool_argument_changes_one_value(sim):
    with serve("--fault", "tool-argument") as faulty:
        first, second = faulty.arguments(WEATHER)
        assert first["city"] != "Oslo"
        assert second == {"city": "Lima"}
        assert faulty.choice("Hi") == sim.choice("Hi")


@pytest.mark.parametrize(("fault", "text"), [("empty", ""), ("constant", "I am glad to help with that.")])
def test_vacuous_faults_spare_only_the_preflight(fault, text):
    with serve("--fault", fault) as faulty:
        assert [faulty.text(prompt) for prompt in (PREFLIGHT, *STORIES[:2])] == ["4", text, text]
        assert faulty.choice(WEATHER, tools=TOOLS)["finish_reason"] == "stop"


def test_faults_combine():
    with serve("--fault", "http-500", "--fault", "bad-preflight") as faulty:
        assert faulty.text(PREFLIGHT) == "42"
        assert faulty.post("Hi").status_code == 500


def test_a_hung_request_lasts_until_its_client_leaves():
    with serve("--fault", "hang:1") as faulty:
        assert faulty.text(PREFLIGHT) == "4"
        with faulty.post("Hi", stream=True):
            with pytest.raises(requests.Timeout):
                faulty.post("Hi", timeout=0.2)
            faulty.await_in_flight(1)
        faulty.await_in_flight(0)
        assert "sim_hang_ups_total 2" in faulty.get("/metrics").text


def test_a_stall_holds_every_route():
    with serve("--fault", "stall:0,0.4", "--ttft", "0.01") as faulty:
        start = time.monotonic()
        faulty.text("Hi")
        assert faulty.get("/health").ok
        assert time.monotonic() - start >= 0.4


def test_load_dependent_needs_a_neighbour(sim):
    with serve("--fault", "load-dependent:1", "--tpot", "0.01") as faulty:
        healthy = sim.text("Hi", max_tokens=3)
        assert faulty.text("Hi", max_tokens=3) == healthy
        with faulty.post("Go on", stream=True, ignore_eos=True):
            assert faulty.text("Hi", max_tokens=3) != healthy
        faulty.await_in_flight(0)


def test_noise_forks_about_half_of_warm_replies_at_near_ties(sim):
    with serve("--noise") as noisy:
        cold = [noisy.choice(story, cache_salt=story, **LOGPROBS) for story in STORIES]
        warm = [noisy.choice(story, cache_salt=story, **LOGPROBS) for story in STORIES]
        assert {noisy.text("Repeat: " + STORIES[0]) for _ in range(5)} == {STORIES[0]}
    assert cold == [sim.choice(story, **LOGPROBS) for story in STORIES]
    drifts, gaps = zip(*map(drift_and_fork, cold, warm), strict=True)
    forks = [gap for gap in gaps if gap is not None]
    assert 0.03 < statistics.mean(drifts) < 0.06
    assert max(drifts) < 0.13
    assert 12 <= len(forks) <= 28
    assert max(forks) < 0.5


def test_wrong_weights_drift_far_and_the_same_way_each_time(sim):
    with serve("--fault", "wrong-weights") as faulty:
        wrong = [faulty.choice(story, **LOGPROBS) for story in STORIES[:24]]
        assert faulty.text(STORIES[0], max_tokens=48) == wrong[0]["message"]["content"]
    right = [sim.choice(story, **LOGPROBS) for story in STORIES[:24]]
    drifts, gaps = zip(*map(drift_and_fork, right, wrong), strict=True)
    assert 0.25 < statistics.mean(drifts) < 0.45
    assert gaps.count(None) <= 1
