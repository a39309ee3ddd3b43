"""Buttons that take a double click as one, and a box in which Enter saves."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

_DOUBLE_CLICK = 0.5  # seconds
_TEXT_FOLLOWS_ENTER = 0.3  # seconds, at most


class DecisionButtons:
    """Makes each question's own buttons.

    The second half of a double click lands on the old question's button, which does
    nothing by then, or just after the first on the new one's, and is ignored.
    """

    def __init__(self, on_ignored: Callable[[], None]) -> None:
        self._on_ignored = on_ignored
        self._layout = widgets.Layout(flex="none", width="auto", min_width="6.5em")
        self._style = widgets.ButtonStyle()
        self._live: list[widgets.Button] = []
        self._retired: list[widgets.Button] = []
        self._last_click = -math.inf

    def retire(self) -> None:
        """Turn off the buttons made so far. They close later, as clicks may be due."""
        for button in self._retired:
            button.close()
        self._retired = self._live
        self._live = []

    def make(self, label: str, action: Callable[[], None]) -> widgets.Button:
        def pressed(button: widgets.Button) -> None:
            too_soon = time.monotonic() - self._last_click < _DOUBLE_CLICK
            if too_soon or button not in self._live:
                self._on_ignored()
            else:
                action()

        button = widgets.Button(
            description=label, layout=self._layout, style=self._style
        )
        button.on_click(pressed)
        button.on_msg(self._note_click)  # after `pressed`, for clicks in a browser
        self._live.append(button)
        return button

    def _note_click(self, *_: Any) -> None:
        self._last_click = time.monotonic()


class AnswerBox(widgets.Text):
    """A line of text that calls `on_enter` once all that was typed has arrived.

    A browser reports Enter first and the text just after, if the text has changed.
    Sending each keystroke instead is no cure: the last ones are held back while the
    kernel is busy, and Enter overtakes them.
    """

    def __init__(self, on_enter: Callable[[], None]) -> None:
        super().__init__(
            placeholder="or type the answer, and press Enter",
            continuous_update=False,
            layout={"flex": "1 1 12em", "width": "auto"},
        )
        self._on_enter = on_enter
        self._waiting: asyncio.TimerHandle | None = None
        self.on_msg(self._note_enter)  # `on_submit` is deprecated in ipywidgets 8
        self.observe(self._finish_enter, "value")

    def _note_enter(self, _: Any, content: dict[str, Any], __: Any) -> None:
        if content.get("event") != "submit" or self._waiting:
            return
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # no kernel, so no text is on its way
            self._on_enter()
        else:
            self._waiting = loop.call_later(_TEXT_FOLLOWS_ENTER, self._finish_enter)

    def _finish_enter(self, *_: Any) -> None:
        if self._waiting:
            self._waiting.cancel()
            self._waiting = None
            self._on_enter()

    def take_focus(self) -> None:
        if hasattr(self, "focus"):  # new in ipywidgets 8
            self.focus()
