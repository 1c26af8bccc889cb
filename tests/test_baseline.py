import os

import pytest

from metrale_load import baseline
from metrale_load.errors import InputError
from metrale_load.files import SIZE_LIMIT


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baselines.json"


def test_an_update_keeps_other_entries_the_mode_and_a_link(path, tmp_path):
    baseline.update(path, {"a": 1.5, "b": 2.0})
    path.chmod(0o640)
    (link := tmp_path / "link.json").symlink_to(path)
    baseline.update(link, {"b": 3.0})
    assert baseline.read(path, may_be_missing=False) == {"a": 1.5, "b": 3.0}
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_file_saved_on_windows_is_read(path):
    path.write_text('{"format": 1,\r\n"decode_tokens_per_s": {"a": 2}}', encoding="utf-8-sig")
    assert baseline.read(path, may_be_missing=False) == {"a": 2}


def test_a_missing_file_is_fine_only_where_it_will_be_written(path):
    assert baseline.read(path, may_be_missing=True) == {}
    with pytest.raises(InputError, match="--update-baseline"):
        baseline.read(path, may_be_missing=False)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "not a baseline"),
        (b'{"a": 5}', "format"),
        (b'{"format": 2, "anything": []}', "has format 2"),
        (b'{"format": 1, "decode_tokens_per_s": {"a": NaN}}', "not a baseline"),
        (b'{"format": 1, "decode_tokens_per_s": {"a": 1e999}}', "not a baseline"),
        (b'{"format": 1, "decode_tokens_per_s": {"a": 0}}', "not a baseline"),
        (b'{"format": 1, "decode_tokens_per_s": {"\xff": 1}}', "not a baseline"),
        (b'{"format": 1, "decode_tokens_per_s": {}, "note": ""}', "note"),
        (b" " * (SIZE_LIMIT + 1), "at most"),
    ],
    ids=range(9),
)
def test_an_unreadable_file_is_refused_and_never_overwritten(path, data, complaint):
    path.write_bytes(data)
    with pytest.raises(InputError, match=complaint):
        baseline.update(path, {"a": 1.0})
    assert path.read_bytes() == data


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    baseline.update(path, {"a": 1.0})

    def full(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        baseline.update(path, {"a": 2.0})
    assert baseline.read(path, may_be_missing=False) == {"a": 1.0}
    assert list(path.parent.iterdir()) == [path]
