"""Running a language model one token at a time, over a batch of prompts.

Each prompt is read once. A row is one reply in the making: it starts as a copy of its
parent row's cache, so all the beams or samples of a prompt share that one reading.
"""

import inspect
from collections.abc import Sequence
from typing import Any, Protocol

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from postabs.errors import InputError

_EVERY_PROMPT = -1  # as the owner of a token


class Steps(Protocol):
    """The state of some replies. At first there is one row for each prompt."""

    logprobs: torch.Tensor  # (rows, vocabulary), of each row's next token

    def advance(self, parents: torch.Tensor, tokens: torch.Tensor) -> None:
        """Replace the rows by the rows `parents`, each followed by its token."""
        ...


def _padded(
    prompts: Sequence[list[int]], side: str, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids, and a mask of the real ones. Each is (prompts, tokens)."""
    rows = [torch.tensor(prompt) for prompt in prompts]
    ids = pad_sequence(rows, batch_first=True, padding_value=-1, padding_side=side)
    ids = ids.to(device)
    return ids.clamp(min=0), (ids >= 0).long()


def _logprobs(logits: torch.Tensor) -> torch.Tensor:
    return logits.float().log_softmax(dim=-1)


def _cache_in(model: Any, output: Any) -> dict[str, Any]:
    """The cache, under the name by which this model takes it back."""
    for name, value in output.items():
        if isinstance(value, transformers.Cache):
            return {name: value}
    raise InputError(
        f"{model.name_or_path}: keeps no cache that its replies could share; put it "
        "behind a server, and read with openai:MODEL"
    )


class CausalSteps:
    """A model that continues its prompt."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self._model = model
        self._arguments = inspect.signature(model.forward).parameters
        self._cache: dict[str, Any] = {}
        ids, self._mask = _padded(prompts, "left", model.device)
        self._run(ids)

    def advance(self, parents: torch.Tensor, tokens: torch.Tensor) -> None:
        for cache in self._cache.values():
            cache.reorder_cache(parents)
        self._mask = torch.nn.functional.pad(self._mask[parents], (0, 1), value=1)
        self._run(tokens[:, None])

    def _run(self, ids: torch.Tensor) -> None:
        positions = (self._mask.cumsum(dim=1) - 1).clamp(min=0)  # padding has none
        wanted = {"position_ids": positions[:, -ids.shape[1] :], "logits_to_keep": 1}
        taken = {name: wanted[name] for name in wanted if name in self._arguments}
        output = self._model(
            ids, attention_mask=self._mask, use_cache=True, **taken, **self._cache
        )
        self._cache = _cache_in(self._model, output)
        self.logprobs = _logprobs(output.logits[:, -1])


class Seq2SeqSteps:
    """A model whose encoder reads the prompt, and whose decoder writes the reply."""

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self._model = model
        self._cache: dict[str, Any] = {}
        ids, self._mask = _padded(prompts, "right", model.device)
        encoder = model.get_encoder()
        self._encoded = encoder(input_ids=ids, attention_mask=self._mask)[0]
        self._prompt_of_row = torch.arange(len(prompts), device=model.device)

        config = model.generation_config
        opening = [config.decoder_start_token_id, config.forced_bos_token_id]
        if opening[0] is None:
            opening[0] = config.bos_token_id
        opening = [token for token in opening if token is not None]
        self._run(torch.tensor([opening] * len(prompts), device=model.device))

    def advance(self, parents: torch.Tensor, tokens: torch.Tensor) -> None:
        (cache,) = self._cache.values()
        cache.self_attention_cache.reorder_cache(parents)
        # What comes from a prompt is large and the same in all its rows, so it moves
        # only when a row passes to another prompt.
        if not self._prompt_of_row[parents].equal(self._prompt_of_row):
            cache.cross_attention_cache.reorder_cache(parents)
            self._prompt_of_row = self._prompt_of_row[parents]
            self._encoded = self._encoded[parents]
            self._mask = self._mask[parents]
        self._run(tokens[:, None])

    def _run(self, ids: torch.Tensor) -> None:
        output = self._model(
            encoder_outputs=(self._encoded,),
            attention_mask=self._mask,
            decoder_input_ids=ids,
            use_cache=True,
            **self._cache,
        )
        self._cache = _cache_in(self._model, output)
        self.logprobs = _logprobs(output.logits[:, -1])


class TreeSteps:
    """A causal model on short prompts that open alike, such as after worked examples.

    All the tokens go into one sequence, and a mask lets each see only those that lead
    up to it. So the opening is read once, and no cache is ever copied.
    """

    # These attend to all that a mask allows, and place tokens by `position_ids` alone.
    FAMILIES = ("llama", "qwen2", "qwen3")

    def __init__(self, model: Any, prompts: Sequence[list[int]]) -> None:
        self._model = model
        self._cache: dict[str, Any] = {}
        opening = _common_opening(prompts)
        ids = list(opening)
        owners = [_EVERY_PROMPT] * len(opening)
        last_tokens = []
        for number, prompt in enumerate(prompts):
            own = prompt[len(opening) :]
            ids += own
            owners += [number] * len(own)
            last_tokens.append(len(ids) - 1)

        owner = torch.tensor(owners, device=model.device)  # (tokens,)
        is_related = (owner == _EVERY_PROMPT) | (owner == owner[:, None])
        sees = is_related.tril()  # (tokens, tokens)
        rows = torch.tensor(last_tokens, device=model.device)
        self._run(torch.tensor(ids, device=model.device), sees, rows)

    def advance(self, parents: torch.Tensor, tokens: torch.Tensor) -> None:
        itself = torch.eye(len(tokens), dtype=torch.bool, device=tokens.device)
        sees = torch.cat([self._sees[parents], itself], dim=1)
        self._run(tokens, sees, torch.arange(len(tokens), device=tokens.device))

    def _run(self, ids: torch.Tensor, sees: torch.Tensor, rows: torch.Tensor) -> None:
        """`sees` is (new tokens, all tokens). The new tokens `rows` become the rows."""
        dtype = self._model.dtype
        mask = torch.where(sees, 0, torch.finfo(dtype).min).to(dtype)
        output = self._model(
            ids[None],
            attention_mask=mask[None, None],
            position_ids=sees.sum(dim=1)[None] - 1,
            logits_to_keep=rows,
            use_cache=True,
            **self._cache,
        )
        self._cache = _cache_in(self._model, output)
        self._sees = sees[rows]
        self.logprobs = _logprobs(output.logits[0])


def _common_opening(prompts: Sequence[list[int]]) -> list[int]:
    """The tokens that all the prompts begin with, leaving each at least one more."""
    opening = []
    for column in zip(*(prompt[:-1] for prompt in prompts), strict=False):
        if len(set(column)) > 1:
            break
        opening.append(column[0])
    return opening
