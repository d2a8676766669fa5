"""Two epochs of six updates, each of two micro-batches, with logging and evaluation."""

import tempfile
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments


class Model(GPT2LMHeadModel):
    def forward(self, input_ids: torch.Tensor, labels: torch.Tensor) -> Any:
        output = super().forward(input_ids=input_ids, labels=labels, use_cache=False)
        # One line more.
        return output


torch.manual_seed(0)
config = GPT2Config(vocab_size=64, n_positions=16, n_embd=32, n_layer=2, n_head=2)
rows = [{"input_ids": row, "labels": row} for row in torch.randint(64, (48, 16))]
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder,
        num_train_epochs=2,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        logging_steps=5,
        eval_strategy="epoch",
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    Trainer(Model(config), arguments, train_dataset=rows, eval_dataset=rows[:16]).train()
