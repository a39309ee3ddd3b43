"""The top five replies: postabs against one `generate` call for each question.

    python benchmarks/generation.py MODEL QUESTIONS

Both run in fp32 on one thread of the CPU. Times are the process's own, so other work
on the machine matters little.
"""

import time
from typing import Any

import torch
import transformers
import typer

import postabs
from postabs.models.generative.local import GenerativeReader
from postabs.models.generative.prompts import Prompt, answer_prompt

TOP = 5


def plain_replies(model: Any, tokenizer: Any, prompt: str, tokens: int) -> list[str]:
    """The finished replies among the five that transformers' beam search gives."""
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(prompt, return_tensors="pt")
    sequences = model.generate(
        **inputs,
        do_sample=False,
        num_beams=TOP,
        num_return_sequences=TOP,
        length_penalty=0.0,  # so that replies are ranked by their probability
        max_new_tokens=tokens,
    )
    if not model.config.is_encoder_decoder:
        sequences = sequences[:, inputs["input_ids"].shape[1] :]
    finished = [reply for reply in sequences if tokenizer.eos_token_id in reply]
    return [tokenizer.decode(reply, skip_special_tokens=True) for reply in finished]


def main(name: str, count: int) -> None:
    """Time both on a sample of SQuAD, and compare their replies."""
    torch.set_num_threads(1)
    questions = postabs.load("squad", limit=count)
    prompts = [
        Prompt(row.id, answer_prompt(row.question, row.context, False) or "")
        for row in questions.itertuples()
    ]
    reader = GenerativeReader(name, top=TOP, device="cpu")
    auto_class: Any = transformers.AutoModelForCausalLM
    if reader._model.config.is_encoder_decoder:
        auto_class = transformers.AutoModelForSeq2SeqLM
    model = auto_class.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    started = time.process_time()
    responses = reader._likeliest(prompts)
    ours = time.process_time() - started

    started = time.process_time()
    tokens = reader.max_answer + 1  # with the one that ends a reply
    plain = [plain_replies(model, tokenizer, text, tokens) for _, text in prompts]
    theirs = time.process_time() - started

    same = 0
    for response, expected in zip(responses, plain, strict=True):
        ranked = sorted(response.replies, key=lambda reply: -reply.probability)
        # `generate` drops a character that the model cannot write; postabs marks it.
        found = [
            reply.text.replace("\ufffd", "").split()
            for reply in ranked[:TOP]
            if reply.finished
        ]
        same += found == [text.split() for text in expected]
    print(f"{name}, {count} questions; the same replies for {same}")
    print(f"seconds each: generate {theirs / count:.2f}, postabs {ours / count:.2f}")
    print(f"{theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    typer.run(main)
