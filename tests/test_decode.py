import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postabs import InputError
from postabs.models.decode import decode
from postabs.models.windows import Windower


@pytest.fixture(scope="module")
def tokenizers(reader, strong):
    return [model.encoder.checkpoint.tokenizer() for model in (reader, strong)]


@pytest.fixture(scope="module")
def windowers(tokenizers):
    return [
        Windower(tokenizer, max_length=24, overlap=5, max_question=6)
        for tokenizer in tokenizers
    ]


pieces = st.sampled_from(
    [
        " ",
        "  ",
        "\r\n",
        "cat",
        "unbelievably",
        "e\u0301",
        "👩‍🚀",
        "北京",
        ".",
        "-5",
        "[SEP]",
        "\xa0",
    ]
)
passages = st.lists(pieces, max_size=60).map("".join) | st.text(
    st.characters(exclude_categories=["Cs"])
)


@given(passages, st.integers(0, 1))
def test_windows_hold_every_token_and_share_the_overlap(windowers, text, family):
    passage = windowers[family].passage(text)
    windows = windowers[family].windows("Why?", passage)
    assert (windows[0].first, windows[-1].first + windows[-1].size) == (
        0,
        len(passage.ids),
    )
    for window, following in zip(windows, windows[1:], strict=False):
        assert window.first + window.size - following.first == 5
    for window in windows:
        assert len(window.ids) <= 24
        assert list(window.ids[window.offset :][: window.size]) == list(
            passage.ids[window.first :][: window.size]
        )


def test_a_window_is_what_the_tokenizer_would_make(tokenizers):
    for tokenizer in tokenizers:
        windower = Windower(tokenizer)
        (window,) = windower.windows("Who ran?", windower.passage("Ann ran home."))
        assert (
            window.ids.tolist() == tokenizer("Who ran?", "Ann ran home.")["input_ids"]
        )


def test_an_overlap_that_leaves_no_room_is_refused(tokenizers):
    with pytest.raises(InputError, match="no room"):
        Windower(tokenizers[0], max_length=128, overlap=128)


@given(passages, st.integers(0, 1), st.integers(0, 99))
def test_decoding_equals_brute_force(windowers, text, family, seed):
    passage, rng = windowers[family].passage(text), np.random.default_rng(seed)
    windows = windowers[family].windows("Why?", passage)
    logits = [
        rng.normal(size=(2, len(window.ids))).astype(np.float32) for window in windows
    ]
    best = {}
    for window, (starts, ends) in zip(windows, logits, strict=True):
        shift, stop = window.offset - window.first, window.first + window.size
        for first in range(window.first, stop):
            for last in range(first, min(first + 4, stop)):
                if passage.can_start[first] and passage.can_end[last]:
                    span = passage.starts[first], passage.ends[last]
                    best[span] = max(
                        best.get(span, -np.inf),
                        starts[first + shift] + ends[last + shift],
                    )
    expected = sorted(best, key=best.get, reverse=True)[:20]
    weights = np.exp([best[span] for span in expected])

    spans = decode(passage, windows, logits, 4, None)
    assert [(span.start, span.end) for span in spans] == expected
    assert [span.probability for span in spans] == pytest.approx(
        weights / weights.sum(), rel=1e-4
    )
    for span in spans:
        assert (
            text[span.start : span.end]
            == text[span.start : span.end].strip(" \r\n\xa0")
            != ""
        )
        assert span.null_score == pytest.approx(
            min(logit[:, 0].sum() for logit in logits), abs=1e-5
        )


def test_null_wins_a_tie_and_tau_moves_it(windowers):
    passage = windowers[0].passage("cat")
    windows = windowers[0].windows("Why?", passage)
    logits = [np.zeros((2, len(windows[0].ids)), np.float32)]
    assert [
        (span.end, span.probability) for span in decode(passage, windows, logits, 4, 0)
    ] == [
        (0, 0.5),
        (3, 0.5),
    ]
    assert decode(passage, windows, logits, 4, -1)[0].end == 3
