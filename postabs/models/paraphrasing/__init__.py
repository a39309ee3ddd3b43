"""Asking a question in other words: three kinds of writer, and one filter."""
