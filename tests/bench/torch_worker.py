"""PyTorch work: a row loop, generation, and training under transformers' Trainer."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from serve import Server, Work

PEER = os.environ.get("BENCH_PEER")
FOLDER = Path(sys.argv[1]).parent

x = torch.randn(256, 1024, device="cuda")
scale, bias, out = x[0].clone(), x[1].clone(), torch.empty_like(x)


def row_loop(rows: int) -> None:
    for i in range(rows):
        out[i] = x[i] * scale + bias


def small_llama() -> Any:
    config = transformers.LlamaConfig(
        vocab_size=4096,
        hidden_size=256,
        intermediate_size=1024,
        num_hidden_layers=4,
        num_attention_heads=4,
        pad_token_id=0,
    )
    return transformers.LlamaForCausalLM(config).cuda()


@functools.cache
def model_and_prompt() -> tuple[Any, Any]:
    return small_llama().eval(), torch.arange(3, 19, device="cuda")[None]


def generate(tokens: int) -> None:
    model, prompt = model_and_prompt()
    model.generate(prompt, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False)


class StepsOnRequest(transformers.TrainerCallback):  # type: ignore[misc]
    """Each step is a batch. Training goes on until other work is asked for."""

    request: tuple[str, int] | None = None

    def on_step_end(self, _arguments: Any, _state: Any, control: Any, **_: Any) -> None:
        self.request = next(server.batches, None)
        control.should_training_stop = self.request != ("step", 1)


def train(_steps: int) -> None:
    arguments = transformers.TrainingArguments(
        output_dir=str(FOLDER),
        max_steps=10**6,
        per_device_train_batch_size=4,
        save_strategy="no",
        logging_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    texts = [{"input_ids": ids, "labels": ids} for ids in torch.randint(3, 4096, (8192, 32))]
    steps = StepsOnRequest()
    transformers.Trainer(small_llama(), arguments, train_dataset=texts, callbacks=[steps]).train()
    if steps.request:
        WORK[steps.request[0]](steps.request[1])


@contextlib.contextmanager
def batch() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if PEER in ("profiler", "stacks"):
            stack.enter_context(torch.profiler.profile(with_stack=PEER == "stacks"))
        torch.cuda.synchronize()
        with torch.cuda.nvtx.range("batch"):
            yield


@contextlib.contextmanager
def under_proton() -> Iterator[None]:
    from triton import profiler

    profiler.start(str(FOLDER / "proton"), context="python", backend="cupti")
    yield
    profiler.finalize()
    print("Proton counted", (FOLDER / "proton.hatchet").read_text().count('"count"'), flush=True)


WORK: Work = {"rows": row_loop, "tokens": generate, "step": train}
server = Server(torch.cuda.synchronize, batch)
with under_proton() if PEER == "proton" else contextlib.nullcontext():
    server.serve(WORK)
