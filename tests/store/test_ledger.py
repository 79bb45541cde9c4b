import pytest

from tunery.store.files import replacing
from tunery.store.ledger import Ledger, Trial


def test_a_line_cut_at_any_byte_loses_only_itself(tmp_path):
    first, second, third = (
        Trial("t", number, "ngram", None, {"label": "é"}, 0, state="finished") for number in range(3)
    )
    path, line = tmp_path / "ledger.jsonl", second.to_json().encode()
    for cut in range(0, len(line) + 1, 7):
        path.write_bytes(first.to_json().encode() + b"\n" + line[:cut])
        reader = Ledger(path)
        assert reader.trials() == [first]
        Ledger(path).record(third)
        assert reader.trials() == [first, third]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError), replacing(tmp_path / "file") as draft:
        draft.write_text("ne")
        raise OSError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}
