import re
import shlex
from pathlib import Path

import pytest

import postabs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"```(python|bash)\n(.*?)```", re.DOTALL)


def examples(page):
    """Python and postabs commands. Those in `sh` blocks need a GPU or a download."""
    blocks = EXAMPLE.findall(page.read_text("utf-8"))
    return [
        (language, code)
        for language, code in blocks
        if language == "python" or code.startswith("postabs")
    ]


@pytest.mark.parametrize(
    "page", list(filter(examples, PAGES)), ids=lambda page: page.name
)
def test_the_examples_run(page, cli, sample, candidates, capsys):
    table = sample[["id", "question", "context", "answers"]].explode("answers")
    postabs.write_table(table, "labelled.csv")
    postabs.write_table(table.drop(columns="answers").head(10), "new.csv")
    top = candidates.query("rank == 1")[["id", "text", "probability"]]
    postabs.write_table(
        top.set_axis(["id", "answer", "confidence"], axis=1), "outputs.csv"
    )
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
            assert capsys.readouterr().out
        else:
            for line in code.splitlines():
                done = cli(*shlex.split(line)[1:])
                assert done.status == 0 and done.out, done.err


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "notebooks/README.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
