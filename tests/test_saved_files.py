"""Every command gives the clean file's result on a file as people save it."""

import json

import pandas as pd

import postabs

FORMATS = ["csv", "xlsx", "json", "jsonl"]


def save_untidily(table, path):
    """With a title, empty rows, odd headings, a byte-order mark and CRLF."""
    table = table.rename(columns=lambda name: f" {name.title()} ")
    empty = [""] * table.shape[1]
    rows = [
        ["Questions, 2026", *empty[1:]],
        empty,
        list(table),
        *table.to_numpy().tolist(),
        empty,
    ]
    rows.insert(4, empty)
    records = [json.dumps(row, ensure_ascii=False) for row in table.to_dict("records")]
    texts = {
        ".csv": pd.DataFrame(rows).to_csv(
            sep=";", index=False, header=False, lineterminator="\r\n"
        ),
        ".json": "[\r\n" + ",\r\n".join(records) + "\r\n]\r\n",
        ".jsonl": "\r\n\r\n".join(records),
    }
    if path.suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(path, index=False, header=False)
    else:
        path.write_bytes(texts[path.suffix].encode("utf-8-sig"))


def outcomes(cli, folder, table, name, save):
    def succeed(*arguments):
        done = cli(*arguments)
        assert done.status == 0, done.err
        return done.out

    folder.mkdir()
    save(table, questions := folder / name)
    (folder / "said.json").write_text(
        json.dumps(dict.fromkeys(table["id"], table["answer"].iloc[0]))
    )
    scores = succeed("evaluate", questions, folder / "said.json")
    succeed("run", questions, "--method", "merge", "--out", folder / "run")
    promise = ["--reader", "mini", "--max-risk", 0.9, "--independent"]
    succeed("fit", questions, *promise, "--out", folder / "system")
    succeed("answer", folder / "system", questions, "--out", folder / "answers.jsonl")

    sheet = postabs.Review(folder / "answers.jsonl").sheet.iloc[
        :, :14
    ]  # without the user's own columns
    save(
        sheet.assign(typed_answer=["José; 0042", *[""] * (len(sheet) - 1)]),
        folder / f"seen-{name}",
    )
    succeed("review", folder / f"seen-{name}", "--out", folder / "merged.jsonl")
    merged = postabs.Review(folder / "merged.jsonl").sheet[
        ["id", "question", "answer", "status", "stage"]
    ]
    written = [
        (folder / path).read_text("utf-8")
        for path in ("run/summary.json", "system/certificate.txt")
    ]
    return scores, *written, merged.to_numpy().tolist()


def test_every_command_reads_every_format(cli, tmp_path, few):
    table = (
        few[["id", "question", "context"]].assign(answer=few["answers"].str[0]).head(8)
    )
    clean = outcomes(cli, tmp_path / "clean", table, "q.csv", postabs.write_table)
    assert clean[-1][0][2:] == ["José; 0042", "answered", "human"]
    for suffix in FORMATS:
        assert (
            outcomes(cli, tmp_path / suffix, table, f"q.{suffix}", save_untidily)
            == clean
        ), suffix
