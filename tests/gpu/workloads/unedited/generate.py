"""Generates twelve tokens."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel, LogitsProcessor, LogitsProcessorList


class Sharpen(LogitsProcessor):
    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        scores = scores * 2
        # One line more.
        return scores


torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
config = GPT2Config(vocab_size=64, n_positions=32, n_embd=32, n_layer=2, n_head=2)
model = GPT2LMHeadModel(config).to(device).eval()
prompt = torch.randint(64, (2, 5)).to(device)
tokens = model.generate(
    prompt,
    attention_mask=torch.ones_like(prompt),
    max_new_tokens=12,
    do_sample=False,
    pad_token_id=0,
    logits_processor=LogitsProcessorList([Sharpen()]),
)
assert tokens.shape == (2, 17)
