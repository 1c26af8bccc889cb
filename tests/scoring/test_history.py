from metrale_load.samples.chat import chat
from scoring.history import Envelope
from scoring.records import Expect

ENVELOPE = Envelope({"model": "m", "temperature": 1, "ignore_eos": True, "chat_template_kwargs": {"a": 1}})


def test_a_request_overrides_its_envelope_and_keeps_its_other_template_fields():
    body = ENVELOPE.wrap(chat("r", "Hi", 8, thinking=False))
    assert (body["model"], body["temperature"], body["ignore_eos"]) == ("m", 0, True)
    assert body["chat_template_kwargs"] == {"a": 1, "enable_thinking": False}


def test_a_known_answer_may_stop_where_the_target_ignores_eos():
    assert ENVELOPE.wrap(chat("r", "Hi", 8, expect=Expect("Hi")))["ignore_eos"] is False


def test_only_a_streamed_request_has_stream_options():
    assert ENVELOPE.wrap(chat("r", "Hi", 8))["stream_options"] == {"include_usage": True}
    assert "stream_options" not in ENVELOPE.wrap(chat("r", "Hi", 8, stream=False))
