"""Between text and tokens, for a chat model, a plain causal one, or an encoder."""

from collections.abc import Sequence
from typing import Any


class Wording:
    """How one model is spoken to, and how its replies end.

    Args:
        tokenizer: The model's.
        is_encoder_decoder: Whether it is a sequence-to-sequence model.
        chat: Whether to use its chat template, if it has one.
    """

    def __init__(
        self, tokenizer: Any, is_encoder_decoder: bool, chat: bool = True
    ) -> None:
        self._tokenizer = tokenizer
        self._is_chat = chat and bool(tokenizer.chat_template)
        # Such a model only continues a document, so its answer ends with the line.
        self._continues = not self._is_chat and not is_encoder_decoder
        added = tokenizer.added_tokens_decoder.values()
        self._special = [token.content for token in added if token.special]

    def encode(self, prompt: str) -> list[int]:
        """The tokens of a prompt, up to where the reply begins."""
        # A passage that holds "</s>" must not end the prompt there.
        for marker in self._special:
            prompt = prompt.replace(marker, f"{marker[0]} {marker[1:]}")
        if self._is_chat:
            prompt = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}],
                add_generation_prompt=True,
                enable_thinking=False,
                tokenize=False,
            )
        elif self._continues and not prompt.rstrip().endswith(":"):
            prompt += "\n\nAnswer:"
        # A chat template has written the special tokens already.
        encoded = self._tokenizer(
            prompt, add_special_tokens=not self._is_chat, verbose=False
        )
        return encoded["input_ids"]

    def stops(self, generation_config: Any, endings: str = "\n") -> frozenset[int]:
        """The tokens that end a reply. A continuation also ends at any of `endings`."""
        ends = generation_config.eos_token_id
        stops = set(ends) if isinstance(ends, list) else {ends}
        stops.add(self._tokenizer.eos_token_id)
        if self._continues:
            every_token = [[token] for token in range(len(self._tokenizer))]
            for token, text in enumerate(self._tokenizer.batch_decode(every_token)):
                if any(ending in text for ending in endings):
                    stops.add(token)
        return frozenset(stops - {None})

    def decode(self, tokens: Sequence[int], finished: bool) -> str:
        """A reply's text. A character that the model cannot write shows as U+FFFD."""
        tokenizer = self._tokenizer
        is_unknown = tokenizer.unk_token_id != tokenizer.eos_token_id
        if is_unknown and tokenizer.unk_token_id in tokens:
            # Dropping it would turn "x < 5" into "x 5", which reads as a whole answer.
            text = tokenizer.decode(tokens[:-1] if finished else tokens)
            return text.replace(tokenizer.unk_token, "\ufffd")
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        return text.partition("\n")[0] if self._continues else text
