import csv
import datetime
import gzip
import json
import tracemalloc

import datasets
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postabs import InputError, load
from postabs.data import row_checks
from postabs.io import files
from postabs.io.passages import with_pointers

ROWS = [
    ["id", "question", "context", "answer"],
    [
        "0042",
        "Which code; or mark?",
        'The code is NA, said "José".\nIt is short.',
        "NA",
    ],
    ["1e5", "What is it?", "It is TRUE, not None or null.", "TRUE"],
]
EXPECTED = [
    [key, question, context, [answer]] for key, question, context, answer in ROWS[1:]
]


def core(questions):
    return questions[["id", "question", "context", "answers"]].to_numpy().tolist()


def write_csv(path, rows=ROWS, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_xlsx(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes on another sheet"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


LAYOUTS = {
    "clean": ROWS,
    "header case and spaces": [
        [" ID", "Question ", "PASSAGE", "Gold_Answer"],
        *ROWS[1:],
    ],
    "title": [["Questions, 2026"], [], *ROWS],
    "empty rows": [ROWS[0], [], ROWS[1], [""] * 4, ROWS[2], [""] * 4],
    "empty columns": [["", *row, ""] for row in ROWS],
    "header repeated": [*ROWS[:2], ROWS[0], ROWS[2]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")]
)
def test_csv_as_people_save_it(tmp_path, layout, delimiter, encoding, ending):
    path = write_csv(
        tmp_path / "q.CSV",
        LAYOUTS[layout],
        encoding,
        delimiter=delimiter,
        lineterminator=ending,
    )
    assert core(load(path)) == EXPECTED


@pytest.mark.parametrize("layout", LAYOUTS)
def test_xlsx_as_people_save_it(tmp_path, layout):
    assert core(load(write_xlsx(tmp_path / "q.xlsx", LAYOUTS[layout]))) == EXPECTED


@pytest.mark.parametrize(
    "title", [["Questions"], ["Questions, 2026"], ["Questions", "", "", ""]]
)
@pytest.mark.parametrize("delimiter", ",;")
def test_a_title_that_is_also_a_column_name(tmp_path, title, delimiter):
    rows = [title, *ROWS]
    for path in (
        write_csv(tmp_path / "q.csv", rows, delimiter=delimiter),
        write_xlsx(tmp_path / "q.xlsx", rows),
    ):
        assert core(load(path, need_context=False)) == EXPECTED


def test_two_sheets_with_questions_are_refused(tmp_path):
    book = openpyxl.load_workbook(path := write_xlsx(tmp_path / "q.xlsx", ROWS))
    book.active.append(["question", "context"])
    book.save(path)
    with pytest.raises(InputError, match="2 sheets"):
        load(path)


def with_answer(path, value, number_format="General"):
    book = openpyxl.Workbook()
    book.active.append(["question", "context", "answer"])
    book.active.append(["How much?", "A passage.", value])
    book.active["C2"].number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "number_format", "typed"),
    [
        (0.45, "0%", "45%"),
        (0.075, "0.00%", "7.5%"),
        (12000, "#,##0", "12,000"),
        (-1200.5, "#,##0.00", "-1,200.50"),
        (5, '"$"#,##0_);[Red]("$"#,##0)', "$5"),
        (-1200, "#,##0_);(#,##0)", "(1,200)"),
        (2.5, "[$£-809]#,##0.00", "£2.50"),
        (30, '#,##0\\ "€"', "30 €"),
        (1.256, "#,##0.0", "1.256"),
        (1990, "General", "1990"),
    ],
)
def test_a_number_in_a_spreadsheet_reads_as_it_was_typed(
    tmp_path, value, number_format, typed
):
    assert load(with_answer(tmp_path / "q.xlsx", value, number_format))["answers"][
        0
    ] == [typed]


@pytest.mark.parametrize(
    ("value", "number_format"),
    [(datetime.date(1990, 5, 1), "mmm-yy"), (datetime.time(7, 30), "h:mm")],
)
def test_an_answer_that_became_a_date_is_refused(tmp_path, value, number_format):
    with pytest.raises(InputError, match="row 2: the answer is stored as a date"):
        load(with_answer(tmp_path / "q.xlsx", value, number_format))


def test_every_other_source_gives_the_same(tmp_path):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    lines = [json.dumps(row) for row in frame.to_dict("records")]
    passages = [
        {"context": c, "qas": [{"id": i, "question": q, "answers": [{"text": a}]}]}
        for i, q, c, a in ROWS[1:]
    ]
    mrqa = [
        {"context": c, "qas": [{"qid": i, "question": q, "answers": [a]}]}
        for i, q, c, a in ROWS[1:]
    ]
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.jsonl").write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
    (tmp_path / "c.json").write_text(f"[{','.join(lines)}]")
    (tmp_path / "d.json").write_text(json.dumps({"data": [{"paragraphs": passages}]}))
    (tmp_path / "e.jsonl.gz").write_bytes(
        gzip.compress("\n".join(map(json.dumps, [{"header": {}}, *mrqa])).encode())
    )
    (tmp_path / "f.jsonl").write_text("\n".join(map(json.dumps, mrqa)))
    for source in [
        *tmp_path.iterdir(),
        frame,
        datasets.Dataset.from_pandas(frame),
        frame.to_dict("records"),
    ]:
        assert core(load(source)) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(tmp_path, encoding):
    path = write_csv(tmp_path / "q.csv", encoding=encoding)
    with pytest.raises(InputError, match="`encoding=`"):
        load(path)
    assert core(load(path, encoding=encoding)) == EXPECTED


def test_integer_and_missing_ids():
    table = pd.DataFrame(
        {"id": [2, None, 7], "question": ["a?", "b?", "c?"], "context": "x"}
    )
    assert load(table)["id"].tolist() == ["2", "_2", "7"]
    assert load(table.drop(columns="id"))["id"].tolist() == ["1", "2", "3"]


def test_one_id_for_two_questions_is_named():
    with pytest.raises(InputError, match="row 2: id 'k'"):
        load(pd.DataFrame({"id": "k", "question": ["a?", "b?"], "context": "x"}))


def test_the_same_question_on_two_passages_is_two_questions():
    assert load(pd.DataFrame({"question": "a?", "context": ["x", "y"]}))[
        "passage_id"
    ].tolist() == [0, 1]


def test_tables_that_were_loaded_apart_can_be_joined():
    one, two = (load([{"id": key, "question": "a?", "context": key}]) for key in "xy")
    assert load(pd.concat([one, two]))["passage_id"].tolist() == [0, 1]


def test_repeated_rows_are_several_labels_and_a_span_wins():
    table = pd.DataFrame(
        {
            "question": [*"aaab"],
            "context": "x y NONE",
            "answer": ["NONE", "x", "y", "NONE"],
        }
    )
    questions = load(table, no_answer_text="NONE")
    assert questions["answers"].tolist() == [["x", "y"], []]
    assert questions["context"].tolist() == ["x y"] * 2
    assert questions.attrs["conflicting_labels"] == 1


def test_a_blank_answer_is_unlabelled_not_unanswerable():
    assert load([{"question": "a?", "context": "x", "answer": ""}])[
        "answers"
    ].tolist() == [None]


def test_a_long_document_is_stored_once():
    questions = load(
        [
            {"question": f"q{n}?", "context": "word " * 1000 + str(n * 0)}
            for n in range(500)
        ]
    )
    assert len(set(map(id, questions["context"]))) == 1


def test_a_limit_is_a_seeded_sample(sample):
    ids = load(limit=20)["id"].tolist()
    assert ids == load(limit=20)["id"].tolist() != load(limit=20, seed=1)["id"].tolist()
    assert ids != sample["id"].head(20).tolist()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"question,body\nq,c\n", "no 'context' column"),
        ("a.csv", b"question,context\nq,c,d\n", "row 2: more cells"),
        ("a.csv", b'question,context\nq,"c\n', "quotation mark"),
        ("a.csv", b"question,context\n,c\n", "row 2: the question is empty"),
        ("a.csv", b"question,context,Context\nq,c,d\n", "two columns"),
        ("a.csv", b"question,context\n", "holds no questions"),
        ("a.json", b'{"data": [', "line 1: not JSON"),
        (
            "a.json",
            b'{"data": [{"paragraphs": [{"qas": []}]}]}',
            "paragraph 1: no 'context'",
        ),
        ("a.json", b'{"question": "q"}\n{"question": "r"}', "is named .jsonl"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.jsonl", b'{"question": "q", "context": "c"}\n{"ques', "line 2: not JSON"),
        (
            "a.jsonl",
            b'{"question": "q", "context": "c", "answers": '
            + b"[" * 600
            + b"]" * 600
            + b"}",
            "nested",
        ),
        ("a.jsonl", b'{"question": "\\ud800", "context": "c"}', "surrogate"),
        ("a.json.gz", gzip.compress(b"[]" * 99)[:15], "cannot be read"),
        ("a.xlsx", b"PK", "cannot be read"),
        ("a.parquet", b"PAR1", "a.parquet"),
        ("a.doc", b"", "unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_place_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as error:
        load(tmp_path / name)
    assert name in str(error.value)


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="over the limit"):
        load(
            [
                {
                    "question": "q",
                    "context": "x" * (row_checks.MAX_PASSAGE_CHARACTERS + 1),
                }
            ]
        )
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 2**21))
    pd.DataFrame({"question": "q", "context": ["x" * 2**21]}).to_parquet(
        tmp_path / "a.parquet"
    )
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="limit of 1 MiB unpacked"):
            load(path)


texts = st.text(st.characters(exclude_categories=["Cs"]), min_size=1).filter(str.strip)


@given(
    st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.sampled_from(",;\t")
)
def test_any_text_survives_a_csv(tmp_path_factory, pairs, delimiter):
    rows = [[str(number), *pair] for number, pair in enumerate(pairs)]
    path = write_csv(
        tmp_path_factory.mktemp("any") / "q.csv",
        [ROWS[0][:3], *rows],
        delimiter=delimiter,
    )
    assert load(path)[["id", "question", "context"]].to_numpy().tolist() == rows


def test_a_small_file_takes_little_memory(tmp_path):
    path = write_csv(tmp_path / "q.csv")
    tracemalloc.start()
    files.read_text(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23


@pytest.mark.parametrize("named_encoding", ["cp1252", "utf-16", "shift_jis"])
@pytest.mark.parametrize("real_encoding", ["utf-8", "utf-8-sig"])
def test_an_encoding_leaves_utf8_alone(tmp_path, named_encoding, real_encoding):
    path = write_csv(tmp_path / "q.csv", encoding=real_encoding)
    assert core(load(path, encoding=named_encoding)) == EXPECTED


def test_utf16_with_no_mark_is_not_taken_for_utf8(tmp_path):
    path = write_csv(tmp_path / "q.csv", [ROWS[0], ROWS[2]], "utf-16-le")
    assert core(load(path, encoding="utf-16-le")) == EXPECTED[1:]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_every_json_that_pandas_writes(tmp_path, orient):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.to_json(tmp_path / "q.json", orient=orient)
    assert core(load(tmp_path / "q.json")) == EXPECTED


def test_ids_in_the_index():
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    assert core(load(frame.set_index("id"))) == EXPECTED


def gold_of(cell, passage="A passage."):
    return load([{"question": "q?", "context": passage, "answer": cell}])["answers"][0]


@pytest.mark.parametrize(
    ("cell", "golds"),
    [
        ("[]", []),
        ("['a', \"b's\"]", ["a", "b's"]),
        ("['a' 'b'\n 'c']", ["a", "b", "c"]),
        ("array(['array(x)', 'y'], dtype='<U8')", ["array(x)", "y"]),
        ('[{"text": "a\\/b", "checked": true}]', ["a/b"]),
        ("('a',)", ["a"]),
        ("[1990]", ["1990"]),
        ("[citation needed]", ["[citation needed]"]),
        ("(1,200)", ["(1,200)"]),
    ],
)
def test_a_printed_list_is_a_list(cell, golds):
    assert gold_of(cell) == golds


def test_an_answer_in_its_passage_may_look_like_a_list():
    assert gold_of("[0, 1]", "It lies in [0, 1].") == ["[0, 1]"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("['a', 'b", "looks like a printed list"),
        ("['a', print('b')]", "looks like a printed list"),
        ("['a', ...]", "cut short"),
        ("[2, 9]", "two answers or a span's offsets"),
        ([[2, 8, "ANSWER"]], "no whole words"),
        ([[2, 99, "ANSWER"]], "no whole words"),
    ],
)
def test_a_list_that_cannot_be_read_is_never_an_answer(cell, message):
    with pytest.raises(InputError, match=message):
        gold_of(cell)


def test_two_columns_for_one_role_are_named_unless_the_role_is_unused():
    row = {"question": "q?", "context": "c", "answer": "x", "label": "easy"}
    with pytest.raises(InputError, match="'answer' and 'label' could each be"):
        load([row])
    assert load([row], columns={"answers": "answer"})["label"][0] == "easy"
    assert load([row], keep_rows=True)["label"][0] == "easy"


def test_the_flag_for_impossible_overrules_a_plausible_answer():
    row = {"question": "q?", "context": "c", "answer": "c"}
    assert load([row | {"is_impossible": "TRUE"}])["answers"][0] == []
    with pytest.raises(InputError, match="'maybe' is neither true nor false"):
        load([row | {"is_impossible": "maybe"}])


def test_the_text_for_no_answer_may_vary_in_case_unless_the_passage_has_it():
    table = pd.DataFrame(
        {"question": list("ab"), "context": "Salt has Na.", "answer": ["Na", "na."]}
    )
    assert load(table, no_answer_text="NA")["answers"].tolist() == [["Na"], []]


def test_a_passage_that_a_spreadsheet_cut_short_is_refused(tmp_path):
    path = write_xlsx(tmp_path / "q.xlsx", [ROWS[0], ["1", "q?", "x" * 32_767, "x"]])
    with pytest.raises(InputError, match="has cut it short"):
        load(path)


def test_a_benchmark_is_known_by_its_content(shared):
    squad = load(shared / "squad2" / "dev-v2.0.json.gz")
    assert set(squad["normaliser"]) == {"squad"}

    as_on_the_hub = squad[["id", "question", "context"]].assign(
        title=squad["group"], answers=[{"text": texts} for texts in squad["answers"]]
    )
    assert set(load(as_on_the_hub[::-1])["normaliser"]) == {"squad"}
    as_on_the_hub.loc[0, "question"] = "A question of my own?"
    assert set(load(as_on_the_hub)["normaliser"]) == {"strict"}


def test_spaces_after_the_commas_are_not_text(tmp_path):
    path = tmp_path / "q.csv"
    path.write_text('id, question, context, answer\n1, When?, "At noon, daily", noon\n')
    assert core(load(path)) == [["1", "When?", "At noon, daily", ["noon"]]]


def test_a_pointer_in_an_answer_sheet_is_not_a_passage():
    _, pointer = with_pointers(["word " * 3000] * 2)
    with pytest.raises(InputError, match="written in another row"):
        load([{"question": "q?", "context": pointer}])
