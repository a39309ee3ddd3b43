"""A run as one self-contained web page, and as the numbers in `summary.json`."""

import base64
import inspect
import io
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from postabs import __version__, plots
from postabs.display.conclusion import conclude
from postabs.display.examples import THRESHOLD, NewAnswers
from postabs.display.findings import Findings
from postabs.evaluation.intervals import FEWEST_GROUPS
from postabs.evaluation.metrics import METRICS, SHOWS, readable
from postabs.experiment.about import MethodFacts
from postabs.experiment.answers import READER
from postabs.experiment.record import Run
from postabs.experiment.result import PAPER_THRESHOLDS
from postabs.methods.logged import LoggedModel
from postabs.methods.naming import BUILT_IN, import_name
from postabs.methods.registry import imported
from postabs.plots.theme import figure_of, hidden_axes

_READER_KEYS = ("exact", "accuracy", "f1", "aurc", "coverage_at_10", "coverage_at_20")
_SETTINGS_IN_WORDS = {
    "max_length": "tokens in a window",
    "overlap": "tokens shared by windows",
    "max_question": "longest question, in tokens",
    "max_answer": "longest answer, in tokens",
    "no_answer": 'may say "no answer"',
}


def summary_json(run: Run, findings: Findings) -> str:
    """The grading rule, the reader's measures, and each method's under `methods`.

    `exact` and `accuracy` are both the share right under the rule in use: programs
    read the first under every rule. What is unknown is null.
    """
    result = findings.result
    accuracy = findings.summary[result.accuracy_column]
    table = findings.summary.assign(exact=accuracy, accuracy=accuracy)
    table = table.drop(columns=SHOWS)
    rows = json.loads(table.to_json(orient="index", double_precision=12))
    reader = rows.pop(READER)
    summary = {
        "questions": len(result.questions),
        "match": run.about.match,
        "normaliser": run.about.data.normaliser,
        **{key: reader[key] for key in _READER_KEYS},
        "methods": rows,
    }
    return json.dumps(summary, indent=1) + "\n"


def mismatches(run: Run) -> list[str]:
    """A sentence for each scorer that was fitted for another reader."""
    reader = run.about.reader
    sentences = []
    for name, facts in run.about.methods.items():
        fitted = facts.provenance
        if fitted.reader and fitted.reader_revision != reader.revision:
            sentences.append(
                f"{name} was fitted for the reader {fitted.reader}, not for "
                f"{reader.name}."
            )
    return sentences


def summary_text(findings: Findings) -> pd.DataFrame:
    """The summary as text under short headings, with a dash for what is unknown."""
    numbers = findings.summary.drop(columns=SHOWS)
    columns = {}
    for name, values in numbers.items():
        digits = METRICS[name].digits if name in METRICS else 1
        columns[name] = [_number(value, digits) for value in values]
    table = pd.DataFrame(columns, numbers.index)
    return table.set_axis(readable(numbers).columns, axis=1)


def _number(value: float, digits: int = 1) -> str:
    return "-" if pd.isna(value) else f"{value:z.{digits}f}"


def _setting(value: Any) -> str:
    """A setting as a person would write it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return "default" if value is None else str(value)


def _description(facts: MethodFacts) -> str:
    """The first line of a built-in's docstring. A user's class is never imported."""
    if facts.method == import_name(LoggedModel("")):
        return "Another of the log's models."
    if facts.method not in BUILT_IN:
        return f"Your own method, {facts.method}."
    docstring = inspect.getdoc(imported(BUILT_IN[facts.method])) or ""
    return docstring.partition("\n")[0].replace("`", "")


def _picture(draw: Callable[..., Axes], tables: Mapping[str, pd.DataFrame]) -> str:
    """A PNG in base 64, narrow enough for a phone, whose legend covers no curve."""
    ax = draw(tables, hidden_axes(5.2, 3.7 + 0.22 * len(tables)))
    sns.move_legend(ax, "lower left", bbox_to_anchor=(0, 1), frameon=False, title=None)
    picture = io.BytesIO()
    figure_of(ax).savefig(picture, format="png", dpi=150)
    return base64.b64encode(picture.getvalue()).decode()


def report_page(run: Run, findings: Findings, rule: str) -> str:
    """The report, as HTML that needs no other file.

    Args:
        run: The run.
        findings: Those of its result.
        rule: The sentence that says how answers were graded.
    """
    result = findings.result
    curves = {READER: findings.curves[READER]}
    gains = {}
    new_answers = {}
    for name in findings.automatic:
        sequence = result.label(name, READER)
        curves[sequence] = findings.curves[name]
        gains[sequence] = findings.gains[name]
        new_answers[name] = NewAnswers.of(run, result, name)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["number"] = _number
    environment.filters["setting"] = _setting
    environment.filters["description"] = _description
    return environment.get_template("report.html.jinja").render(
        run=run,
        result=result,
        findings=findings,
        rule=rule,
        conclusion=conclude(findings),
        mismatches=mismatches(run),
        summary=summary_text(findings),
        risk_picture=_picture(plots.risk_coverage, curves),
        gain_picture=_picture(plots.improvement, gains) if gains else "",
        new_answers=new_answers,
        has_intervals=findings.groups >= FEWEST_GROUPS,
        paper_thresholds=PAPER_THRESHOLDS,
        example_threshold=THRESHOLD,
        settings_in_words=_SETTINGS_IN_WORDS,
        version=__version__,
    )
