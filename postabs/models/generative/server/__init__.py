"""A language model behind an OpenAI-compatible server, as a reader."""

from postabs.models.generative.server.server_reader import ServerReader

__all__ = ["ServerReader"]
