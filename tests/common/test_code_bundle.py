from tunery.common.code_bundle import copy_module, plugin_modules


def test_only_the_code_of_a_named_plug_in_travels(tmp_path, monkeypatch):
    for name in ("own/__init__.py", "own/inner/model.py", "own/rows.csv", "own/.venv/a.py", "rows/train.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.syspath_prepend(tmp_path)
    member = {
        "family": "own.inner.model:Family",
        "config": {"class_weights": {"rows:lost": 2}, "negative_label": "rows:a"},
    }
    assert plugin_modules(member) == ["own"]
    copied = copy_module("own", tmp_path / "copy")
    assert sorted(str(file.relative_to(copied)) for file in copied.rglob("*.*")) == ["__init__.py", "inner/model.py"]
