import re

import pytest

from metrale_load.live import Live, Vitals
from metrale_load.report.progress import Progress
from scoring.history import Heading, Pace
from scoring.records import Cause, Figures, Mark

LEG = Heading(1, "load", "t", Pace(concurrency=8, duration=40))


@pytest.fixture
def watch(monkeypatch, capsys):
    """What is printed when these rows have come by each of these times."""

    def play(rows, times, terminal=False, activity=LEG.title, leg=LEG):
        monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setenv("COLUMNS", "100")
        live = Live(activity=activity, heading=LEG, workers={0: Vitals(7, 0.25)})
        live.now = lambda: 0
        with Progress(live) as progress:
            progress.update()
            live.count(LEG, rows)
            live.heading = leg
            for time in times:
                live.now = lambda time=time: time
                progress.update()
        return capsys.readouterr().out

    return play


ROWS = [
    *[Figures(n, 1, 1, ttft=0.1, streaming=0.98, completion_tokens=50) for n in range(18)],
    Figures(18, 1, 3, ttft=2.0, streaming=0.99, completion_tokens=100, mark=Mark.LEAK),
    Figures(19, 1, 1, cause=Cause.HTTP_5XX),
]


def test_off_a_terminal_it_prints_one_plain_line_every_ten_seconds(watch):
    assert watch(ROWS, range(1, 20)).splitlines()[1:] == [
        "[0:00:10] load at concurrency 8; 25%, about 0:00:30 left; 20 requests, 1 suspect (1 leak), "
        "1 failed (1 http_5xx); 2.0 requests/s, 100 tokens/s; "
        "TTFT p50 100 ms p99 2.00 s, TPOT p50 20 ms p99 20 ms; 7 in flight of 8, 1 worker at 25% CPU"
    ]


def test_a_stalled_server_shows_as_silent_and_not_with_its_old_speed(watch):
    last = watch(ROWS, range(1, 61)).splitlines()[-1]
    assert "0.0 requests/s" in last
    assert "no answer for 0:01:00" in last
    assert "TTFT" not in last


def test_a_new_stage_does_not_show_the_speed_of_the_one_before(watch):
    last = watch(ROWS, range(1, 11), leg=Heading(2, "load", "t", LEG.pace, start=5)).splitlines()[-1]
    assert "0.0 requests/s" in last
    assert "TTFT" not in last


def test_on_a_terminal_it_draws_a_bar_and_a_leak_in_red(watch):
    drawn = watch(ROWS, [10], terminal=True)
    assert "\x1b[1;31m1 suspect (1 leak)" in drawn
    assert "[######------------------] 25%" in re.sub(r"\x1b\[[\d;]*m", "", drawn)


def test_a_name_from_the_plan_stays_text(watch):
    drawn = watch([], [], terminal=True, activity="waiting for target [red]\x1b[2J")
    assert "[red]" in drawn
    assert "\x1b[2J" not in drawn
