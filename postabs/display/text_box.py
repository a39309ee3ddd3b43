"""A box for text in either widget."""

import ipywidgets as widgets


def text_box(html: str = "") -> widgets.HTML:
    """For a user's text. The classes keep MathJax from reading `$` as mathematics."""
    box = widgets.HTML(html)
    box.add_class("mathjax_ignore")
    box.add_class("tex2jax_ignore")
    return box
