import tiny

ESCAPE = "\x1b]0;title\x07\x9b2J"


def test_no_label_or_column_can_steer_the_terminal(cli, tmp_path):
    file = tmp_path / "tickets.csv"
    tiny.tickets(200).replace({"login": f"log{ESCAPE}in"}).assign(**{f"other{ESCAPE}": 1}).to_csv(file, index=False)
    described = cli("run", file, "--family", "ngram", "--dry-run").err
    refused = cli("run", file, "--label", "missing", code=2).err
    assert "log ]0;title  2Jin" in described
    assert "other ]0;title" in refused
    assert not set("\x1b\x07\x9b") & set(described + refused)
