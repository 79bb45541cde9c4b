import pandas as pd
import pytest

from tunery.data.settings import ReadOptions
from tunery.data.tables import read_chunks
from tunery.data.writing import write_csv
from tunery_trainables.errors import InputError


def test_formulas_stay_text_and_numbers_stay_numbers(capsys):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "\t=x", "-1", "+1", "-", "-1.5e-3", "a\r=b"]
    write_csv([pd.DataFrame({"=name": cells, "p": -0.5})], None)
    written = ["'=1+1", "'@SUM(A1)", "'-2+3", "'\t=x", "-1", "+1", "-", "-1.5e-3", '"a\n=b"']
    assert capsys.readouterr().out == "'=name,p\n" + "".join(f"{cell},-0.5\n" for cell in written)


def test_the_output_may_be_the_input(tmp_path):
    (path := tmp_path / "a.csv").write_text("text\n" + "row\n" * 5000)
    write_csv((chunk.assign(n=1) for chunk in read_chunks(path, ReadOptions(), rows=10**3)), path)
    assert path.read_text() == "text,n\n" + "row,1\n" * 5000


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
