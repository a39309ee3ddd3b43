"""The published benchmarks, known by their content whatever file holds it.

Only they are graded by SQuAD's loose normaliser, so that scores compare with the
published ones. On other data it would take 1.5 GB for 15 GB.
"""

import hashlib
import json

import pandas as pd

# By `content_checksum`: the set's name and its number of questions.
BENCHMARKS: dict[str, tuple[str, int]] = {
    "18ae984e724c9175": ("MRQA BioASQ", 1_504),
    "f80dbaef284d9a3a": ("MRQA DROP", 1_503),
    "dc850b5142e88a1c": ("MRQA DuoRC", 1_501),
    "c122ee9d5a2e6f53": ("MRQA HotpotQA, a sample", 256),
    "f28dc8cb49531895": ("MRQA NaturalQuestions, a sample", 2_048),
    "f9e06e3611dd870c": ("MRQA NewsQA", 4_212),
    "b939dfc20ce1bffa": ("MRQA RACE, a part", 255),
    "c9cbbd3a146185a8": ("MRQA RelationExtraction", 2_948),
    "0601504dfdf2e6fd": ("MRQA SQuAD", 10_507),
    "3b3dce677b79390a": ("MRQA SearchQA, a sample", 256),
    "9a25c5c383346fa1": ("MRQA TriviaQA, a sample", 256),
    "ae3e870c78d55dcf": ("SQuAD 1.1 dev", 10_570),
    "3cff916efaca9184": ("SQuAD 1.1 train", 87_599),
    "a337e3ea40a894e8": ("SQuAD 2.0 dev", 11_873),
    "cd11b151393779ec": ("SQuAD 2.0 train, ten articles", 4_719),
    "098515602f5f71ba": ("XQuAD, Chinese", 1_190),
    "3a4a9649e1a1a96c": ("XQuAD, English", 1_190),
    "7f47dadd41d3e43d": ("XQuAD, German", 1_190),
}
_SIZES = {size for _, size in BENCHMARKS.values()}


def content_checksum(questions: pd.DataFrame) -> str:
    """A checksum of the questions and their gold answers.

    It leaves out what differs between copies of one set: the ids, the order of the
    rows, and white space.
    """
    lines = []
    asked = questions["question"].tolist()
    for question, answers in zip(asked, questions["answers"].tolist(), strict=True):
        golds = {"".join(text.split()) for text in answers or []}
        lines.append(json.dumps(["".join(question.split()), *sorted(golds)]))
    content = "\n".join(sorted(lines))
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def is_benchmark(questions: pd.DataFrame) -> bool:
    """Whether these questions are one whole published benchmark."""
    return len(questions) in _SIZES and content_checksum(questions) in BENCHMARKS
