"""The review widget's text, as HTML. All of it is the user's, so all is escaped."""

from collections.abc import Mapping
from html import escape
from typing import Any

_WHOLE_UP_TO = 200_000  # characters of a passage; more would stall the browser
_AROUND_OPTION = 10_000  # characters on each side, in a passage that is longer
_NOTICES_SHOWN = 3

# Colours are inherited or translucent, so that they suit light and dark themes.
STYLE = """<style>
.postabs-review .widget-html-content { line-height: 1.45; min-width: 0; }
.postabs-review .widget-html { min-width: 0; overflow-wrap: anywhere; }
.postabs-review input { unicode-bidi: plaintext; text-align: start; }
.postabs-review mark { background: rgba(255, 196, 0, 0.35); color: inherit; }
.postabs-review sup { font-weight: bold; user-select: none; }
.postabs-question { font-size: 1.2em; font-weight: bold; max-height: 6em;
  overflow-y: auto; white-space: pre-wrap; }
.postabs-notice { border-left: 3px solid #e08600; padding: 2px 8px; margin: 2px 0; }
.postabs-passage { max-height: 15em; overflow-y: auto; padding: 6px 8px;
  border: 1px solid rgba(128, 128, 128, 0.5); white-space: pre-wrap;
  unicode-bidi: plaintext; text-align: start; }
.postabs-best { display: inline-block; scroll-initial-target: nearest;
  scroll-margin: 5em; }
</style>"""


def isolated(text: str) -> str:
    """A user's text inside one of our sentences, in its own direction."""
    return f"<bdi>{escape(text)}</bdi>"


def notices_html(notices: list[str]) -> str:
    lines = notices[:_NOTICES_SHOWN]
    if len(notices) > len(lines):
        lines.append(f"And {len(notices) - len(lines)} more like these.")
    return "".join(
        f'<div class="postabs-notice">{escape(line)}</div>' for line in lines
    )


def question_html(cells: Mapping[str, Any], number: int, count: int) -> str:
    return (
        f"<div>Question {number} of {count}, id {isolated(cells['id'])}</div>"
        f'<div class="postabs-question" dir="auto">{escape(cells["question"])}</div>'
    )


def check_html(said: str) -> str:
    """What is asked of a person about a marked answer."""
    claim = f"answered “{isolated(said)}”" if said else "found no answer"
    return f"<div>The system {claim}. Confirm that, or give the right answer.</div>"


def option_html(option: str, sentence: str) -> str:
    """The option, marked in its sentence if it has one."""
    before, found, after = sentence.partition(f"⟦{option}⟧")
    if not found:
        before = ""
    marked = f"{escape(before)}<mark>{escape(option)}</mark>{escape(after)}"
    return f'<div dir="auto">{marked}</div>'


def _spans(passage: str, evidence: Mapping[str, tuple[str, str]]) -> list[tuple]:
    """The start, end and number of each option that can be found by its sentence."""
    spans = []
    for number, (option, sentence) in evidence.items():
        before, found, after = sentence.partition(f"⟦{option}⟧")
        at = passage.find(before + option + after) if found else -1
        if at >= 0:
            start = at + len(before)
            spans.append((start, start + len(option), number))
    return sorted(spans)


def _stretch(text: str, shorten: bool) -> str:
    """The text between two options."""
    left_out = len(text) - 2 * _AROUND_OPTION
    if not shorten or left_out <= 0:
        return escape(text)
    gap = f"\n<i>[{left_out:,} characters are not shown]</i>\n"
    return escape(text[:_AROUND_OPTION]) + gap + escape(text[-_AROUND_OPTION:])


def passage_html(passage: str, evidence: Mapping[str, tuple[str, str]]) -> str:
    """The passage in a box that scrolls. `evidence` has options and sentences."""
    if not passage:
        return ""
    shorten = len(passage) > _WHOLE_UP_TO
    pieces = []
    done = 0
    for start, end, number in _spans(passage, evidence):
        if start < done:
            continue
        # Browsers that can do so open the box at the best option.
        best = ' class="postabs-best"' if number in ("1", "") else ""
        pieces.append(_stretch(passage[done:start], shorten))
        pieces.append(f"<mark>{escape(passage[start:end])}</mark>")
        pieces.append(f"<sup{best}><bdi>{number}</bdi></sup>")
        done = end
    pieces.append(_stretch(passage[done:], shorten))
    return f'<div class="postabs-passage" tabindex="0">{"".join(pieces)}</div>'
