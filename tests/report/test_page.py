"""The pages of real runs, read back as a browser would."""

import json
import re
import subprocess
import sys
import tarfile
from collections import Counter
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import tiny
from tunery.report.evaluation import Evaluation
from tunery.report.lengths import input_lengths
from tunery.report.noise import noise
from tunery.report.page import render, write_report
from tunery.report.search import Search
from tunery.report.verdict import verdict
from tunery.report.weaknesses import Weaknesses
from tunery.store.files import remove
from tunery.store.ledger import Point, Trial
from tunery.store.run_folder import RunFolder, Status
from tunery.store.task_folder import Fit
from tunery_trainables.examples import Example
from tunery_trainables.model import Model


def words(html):
    return " ".join(unescape(re.sub("<[^>]*>", "", html)).split())


def card(html, title):
    return re.search(f"<h3>{title}</h3>(.*?)</section>", html, re.S)[1]


def table(html, title):
    """The cells of a card's rows, without the first row."""
    rows = re.findall("<tr>(.*?)</tr>", card(html, title), re.S)[1:]
    return [list(map(words, re.split("<t[dh][^>]*>", row)[1:])) for row in rows]


@pytest.fixture(scope="module")
def page(varied):
    return render(varied)


@pytest.fixture(scope="module")
def parts(varied, page):
    return dict(zip(varied.tasks, page.split("<article")[1:], strict=True))


def test_the_page_opens_with_the_verdict_and_keeps_its_sections_in_order(finished):
    run = RunFolder(finished.path)
    text = words(render(run).partition("<main>")[2])
    assert text.startswith(" ".join(verdict(run.task().outcome())))
    titles = "Families and models|Where the time went|Leaderboard|Settings|Best score over time|Learning curves"
    titles += "|Class weights against|Members and weights|Precision, recall|Confusion before|true class shares"
    titles += "|Calibration|Input lengths|Most confident mistakes"
    assert re.search(titles.replace("|", ".*"), text)


def test_writing_the_report_needs_no_heavy_library(run_copy):
    (run_copy / "report.html").unlink(missing_ok=True)
    heavy = {"torch", "ray", "optuna", "mlflow", "matplotlib", "sklearn"}
    code = "import sys; from tunery.report.page import *; write_report(RunFolder('run'))"
    subprocess.run([sys.executable, "-c", f"{code}; assert not {heavy} & set(sys.modules)"], check=True)
    assert (run_copy / "report.html").read_text(encoding="utf-8") == render(RunFolder(run_copy))


@pytest.mark.parametrize("name", ["odd", "many"])
def test_class_figures_match_the_file_of_test_predictions(varied, parts, name):
    saved, labels = pd.read_csv(varied.task(name).test_file), list(varied.task(name).data.problem.labels)
    shown = table(parts[name], "Confusion (?:before and )?after the decision rule")
    assert [row[0] for row in shown] == labels
    counts = [[int(cell or 0) for cell in row[1:]] for row in shown]
    assert counts == confusion_matrix(saved.label, saved.prediction, labels=labels).tolist()

    shown = {label: cells for label, *cells in table(parts[name], "Precision, recall and support")}
    figures = [[float(cell.replace("–", "nan")) for cell in shown[label]] for label in labels]
    expected = precision_recall_fscore_support(saved.label, saved.prediction, labels=labels, zero_division=np.nan)
    np.testing.assert_allclose(figures, np.transpose(expected), atol=0.00051)


def test_users_text_stays_text(page):
    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "img", "link", "iframe")
            assert all(re.fullmatch("(?!on|src)[a-z][a-z-]*", name) for name, _ in attributes), attributes

    Reader().feed(page)
    for text in ("<script>alert(1)</script>", 'C++ & "co"', "כניסה לחשבון", "<img src=x onerror=", "<b>planted 1"):
        assert text in words(page)
    assert not re.search(r"https?:|url\(", page)


def test_the_copy_without_text_holds_no_cell(varied, page):
    private = render(varied, with_text=False)
    for cell in ("planted", "cannot read", "invoice", "שלום"):
        assert cell in page
        assert cell not in private
    assert "<script>alert(1)</script>" in words(private)
    assert "leaves out" in private
    assert [row[1:] for row in table(private, "Slices by desk")] == [row[1:] for row in table(page, "Slices by desk")]
    assert card(private, "Predicted against true").count("<circle") <= 3


def test_three_classes_get_a_triangle_with_every_trial(varied, parts):
    drawn = card(parts["odd"], "Class weights against score")
    assert "<polygon" in drawn
    assert drawn.count("<circle") == sum(trial.usable for trial in varied.task("odd").trials())


def test_a_single_trial_says_what_it_cannot_tell(parts):
    assert "no setting was compared" in card(parts["many"], "Settings")
    assert "did not differ" in card(parts["many"], "Class weights against score")


@pytest.mark.parametrize("name", ["choice", "number"])
def test_the_lowest_loss_leads(varied, parts, name):
    adjusted = [float(row[2]) for row in table(parts[name], "Leaderboard")]
    assert 0 < adjusted[0] == min(adjusted)
    records = [mark.y for mark in Search(varied.task(name)).progress().series[0].marks]
    assert records == sorted(records, reverse=True)
    assert records[-1] == pytest.approx(adjusted[0], abs=0.00051)


def test_regression_shows_its_largest_errors_with_both_texts(varied, parts):
    saved = pd.read_csv(varied.task("number").test_file)
    worst = saved.loc[(saved.label - saved.prediction).abs().idxmax()]
    _, text, actual, predicted, _ = table(parts["number"], "Largest errors")[0]
    assert text == f"{worst.text} {worst.second}"
    assert [float(actual), float(predicted)] == pytest.approx([worst.label, worst.prediction], abs=0.001)
    assert "Confusion" not in parts["number"]


def test_a_wrong_choice_shows_its_options(parts):
    assert re.search(r" A \w+ B \w+$", table(parts["choice"], "Most confident mistakes")[0][1])


def test_without_test_labels_the_out_of_fold_rows_are_shown(parts):
    assert "On the 400 out-of-fold rows" in parts["spans"]
    assert sum(int(row[-1]) for row in table(parts["spans"], "Precision, recall and support")) == 400
    assert "<mark>planted</mark>" in parts["spans"]
    assert "no curves" in card(parts["spans"], "Learning curves")  # one point per fold is no curve


def test_a_task_without_a_model_shows_its_error(parts):
    assert "No model was chosen" in parts["broken"]
    assert "ValueError: cannot read" in table(parts["broken"], "Leaderboard")[0][-1]


def test_a_run_that_was_cut_short_still_gets_a_report(run_copy):
    run = RunFolder(run_copy)
    curve = [Point(0.25, 0.4, 0.4, 1.1), Point(0.5, 0.45, 0.45, None)]
    first = run.task().trials()[0]
    run.ledger.record(replace(first, number=90, state="stopped", curve=curve, score=None, adjusted_score=None))
    run.ledger.record(replace(first, number=91, state="interrupted", curve=[], score=None, adjusted_score=None))
    remove(run.task().model)
    page = write_report(run).read_text(encoding="utf-8")
    assert "has not reached selection" in page
    assert "trial 90: 0.450" in card(page, "Learning curves")
    assert [row[2] for row in table(page, "Leaderboard") if row[0] == "91"] == ["–"]

    remove(run.task().path)
    run.save_status(Status())  # as while it is being planned
    assert "No model was chosen" in render(RunFolder(run_copy))


def test_the_share_truncated_is_at_the_members_own_limit(run_copy, tiny_backbone):
    file = RunFolder(run_copy).task().model / "model.json"
    member = {"backbone": str(tiny_backbone().folder), "config": {"max_length": 10}}
    manifest = json.loads(file.read_bytes())
    file.write_text(json.dumps(manifest | {"members": [it | member for it in manifest["members"]]}))
    lengths = input_lengths(Model(file.parent), [Example("", ("help " * count,)) for count in (2, 4, 8, 9)])
    assert (lengths.limit, lengths.median, lengths.truncated) == (10, 8, 0.25)


def test_a_trial_has_one_score_wherever_it_is_shown(run_copy, cli):
    run = RunFolder(run_copy)
    best = Search(run.task()).scored[0]
    run.ledger.record(replace(best, score=0.1234, adjusted_score=0.9876))
    page, printed = render(run), cli("leaderboard", run_copy).out
    assert table(page, "Leaderboard")[0][2] == table(page, "Families and models")[0][1] == "0.988"
    assert f"trial {best.number}: 0.988" in card(page, "Best score over time")
    assert "0.988" in printed and "0.123" not in printed + words(
        page.replace(card(page, "Class weights against score"), "")
    )


def test_the_settings_that_were_varied_are_listed_and_the_plots_have_a_noise_band(varied, parts):
    trials = [trial for trial in varied.task("odd").trials() if trial.ended]
    listed = {row[0].partition(":")[0] for row in table(parts["odd"], "Settings")}
    assert listed == {name for name in trials[0].config if len({str(it.config[name]) for it in trials}) > 1}
    assert "Never varied: characters false" in words(card(parts["odd"], "Settings"))
    assert 'class="band"' in card(parts["odd"], "Best score over time")


def test_noise_is_two_standard_errors_of_a_paired_difference(planned):
    task = planned(tiny.tickets(3000), metric="accuracy", families="ngram", near_duplicates=False).task
    targets, rng, right = task.data.problem.targets(task.selection_rows), np.random.default_rng(0), []
    trials = [Trial(task.name, number, "ngram", None, {}, 0) for number in range(2)]
    for trial in trials:
        right.append(rng.random(len(targets)) < 0.8)
        task.save_fit(trial, Fit(0, 0, np.arange(len(targets)), np.eye(3)[(targets + ~right[-1]) % 3]))
    differences = right[0].astype(int) - right[1]
    assert noise(task, trials) == pytest.approx(2 * differences.std() / len(targets) ** 0.5, rel=0.3)
    assert noise(task, trials[:1]) is None


def test_few_test_rows_are_joined_by_validation_rows_to_find_the_weak_classes(varied, parts):
    task = varied.task("many")
    model, rows = Model(task.model), task.data.examples("test") + task.selection_rows
    weak = Weaknesses.of(task, model, Evaluation.of(task, model.blend, model.decision))
    true = [model.problem.labels[row.target] for row in rows]
    served = model.predict([row.segments[0] for row in rows])
    pairs = Counter(pair for pair in zip(true, served, strict=True) if pair[0] != pair[1])
    assert [it.rows for it in weak.mix_ups()] == [count for _, count in pairs.most_common(len(weak.mix_ups()))]
    assert all(pairs[it.actual, it.predicted] == it.rows and it.samples for it in weak.mix_ups())
    f1 = precision_recall_fscore_support(true, served, labels=sorted(set(true)), zero_division=0)[2]
    assert [it.score.f1 for it in weak.worst()] == pytest.approx(sorted(f1)[: len(weak.worst())])
    assert weak.worst()[0].samples[0].example.segments[0] in words(card(parts["many"], "Weakest classes"))
    assert f"also count {len(task.selection_rows)} validation rows" in words(parts["many"])


def test_a_run_of_format_1_gets_a_timeline_and_no_guess_at_a_budget(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats/run-format-1.tar.gz") as stored:
        stored.extractall(tmp_path, filter="data")
    run = RunFolder(tmp_path / "run")
    page = render(run)
    assert card(page, "Where the time went").count('title="trial') == len(run.ledger.trials())
    assert "--budget" not in page
