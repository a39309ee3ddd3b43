"""A run as one self-contained web page, and as the numbers in `summary.json`."""

import base64
import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.axes import Axes

from postabs import __version__, plots
from postabs.data.sentences import sentence_around
from postabs.evaluation.metrics import readable
from postabs.experiment.answers import READER
from postabs.experiment.record import Run
from postabs.experiment.result import Result
from postabs.plots.theme import hidden_axes

THRESHOLD, _EXAMPLES = 0.5, 5


def summary_json(result: Result, summary: pd.DataFrame) -> str:
    rows = json.loads(
        summary.rename(columns={"accuracy": "exact"}).to_json(
            orient="index", double_precision=12
        )
    )
    given = rows.pop(READER)
    reader = {
        key: given[key]
        for key in ("exact", "f1", "aurc", "coverage_at_10", "coverage_at_20")
    }
    return (
        json.dumps(
            {"questions": len(result.questions), **reader, "methods": rows}, indent=1
        )
        + "\n"
    )


def mismatches(run: Run) -> list[str]:
    """A sentence for each scorer that was fitted for another reader."""
    reader = run.about.reader
    return [
        f"{name} was fitted for the reader {about.provenance.reader}, not for {reader.name}."
        for name, about in run.about.methods.items()
        if about.provenance.reader
        and about.provenance.reader_revision != reader.revision
    ]


def _image(ax: Axes) -> str:
    picture, figure = io.BytesIO(), ax.get_figure(root=True)
    assert figure is not None
    figure.savefig(picture, format="png", dpi=130)
    return base64.b64encode(picture.getvalue()).decode()


def _examples(run: Run, result: Result, method: str) -> dict[str, Any]:
    """Rescued: abstained, now right. Spoiled: abstained with the right answer, now answered wrongly."""
    table = result.rescued(method, THRESHOLD).sort_values(
        ("after", "confidence"), ascending=False
    )
    right_before, right_after = table["before", "correct"], table["after", "correct"]
    spans = run.attempts[run.attempts["method"] == method].set_index("id")

    def described(rows: pd.DataFrame) -> list[dict[str, Any]]:
        shown = []
        for key, row in rows.head(_EXAMPLES).iterrows() if run.has_text else ():
            question, span = result.questions.loc[key], spans.loc[key]
            around = (
                sentence_around(question["context"], span["start"], span["end"])
                if span["end"] > 0
                else ""
            )
            shown.append(
                {
                    "question": question,
                    "before": row["before"],
                    "after": row["after"],
                    "sentence": around,
                }
            )
        return shown

    kinds = {
        "Rescued": table[right_after],
        "Spoiled": table[right_before & ~right_after],
    }
    return {
        "answered": len(table),
        "kinds": {kind: (len(rows), described(rows)) for kind, rows in kinds.items()},
    }


def report_html(run: Run, result: Result, summary: pd.DataFrame) -> str:
    single = [name for name in result.methods if name not in result.human]
    pictures = {
        "Risk against coverage, before and after each method": _image(
            result.plot(ax=hidden_axes(6.4, 3.9))
        )
    }
    if single:
        gains = {name: result.improvement(name) for name in single}
        pictures["Improvement at each threshold"] = _image(
            plots.improvement(gains, hidden_axes(6.4, 3.9))
        )
    template = jinja2.Template(
        Path(__file__).with_name("report.html.jinja").read_text("utf-8"),
        autoescape=True,
    )
    html, shown = (
        partial(pd.DataFrame.to_html, border=0, na_rep=""),
        readable(summary).rename_axis(None),
    )
    return template.render(
        run=run,
        version=__version__,
        questions=len(result.questions),
        given=summary.loc[READER],
        mismatches=mismatches(run),
        summary=html(shown.drop(list(result.human))),
        human=html(shown.loc[sorted(result.human)]) if result.human else "",
        pictures=pictures,
        tables={
            name: html(result.table(name), float_format="{:.1f}".format)
            for name in result.methods
        },
        examples={name: _examples(run, result, name) for name in single},
        threshold=THRESHOLD,
    )
