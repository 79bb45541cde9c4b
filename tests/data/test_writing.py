import pandas as pd
import pytest

from tunery.data.writing import write_csv
from tunery_trainables.errors import InputError


def test_formulas_stay_text_and_numbers_stay_numbers(capsys):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "\t=x", "-1", "+1", "-", "-1.5e-3", "a\r=b"]
    write_csv([pd.DataFrame({"=name": cells, "p": -0.5})], None)
    written = ["'=1+1", "'@SUM(A1)", "'-2+3", "'\t=x", "-1", "+1", "-", "-1.5e-3", '"a\n=b"']
    assert capsys.readouterr().out == "'=name,p\n" + "".join(f"{cell},-0.5\n" for cell in written)


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    def failing():
        yield pd.DataFrame({"a": ["new"]})
        raise InputError("a bad row")

    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(InputError, match="a bad row"):
        write_csv(failing(), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.csv", "old")]
    with pytest.raises(InputError, match="folder"):
        write_csv([], tmp_path)
