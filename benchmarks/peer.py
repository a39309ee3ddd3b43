"""Time the question-answering pipeline of transformers 4.57.

It runs in an environment of its own. Given a JSON file with a model, a tokenizer and
sets of questions, it prints each set's seconds at the pipeline's best batch size.
"""

import json
import sys
import time
from pathlib import Path

import torch
from transformers import pipeline

SAME_AS_OURS = {
    "top_k": 10,
    "max_seq_len": 384,
    "doc_stride": 128,
    "max_answer_len": 30,
}

job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
has_gpu = torch.cuda.is_available()
batch_sizes = (16, 64, 256) if has_gpu else (1, 8)
answer = pipeline(
    "question-answering",
    job["model"],
    tokenizer=job["tokenizer"],
    device=0 if has_gpu else -1,
)
answer(question="Who?", context="Ann.")  # to warm up

best = {}
for name, rows in job["sets"].items():
    seconds = []
    for batch_size in batch_sizes:
        started = time.perf_counter()
        answer(rows, batch_size=batch_size, **SAME_AS_OURS)
        seconds.append(time.perf_counter() - started)
    best[name] = min(seconds)
print(json.dumps(best))
