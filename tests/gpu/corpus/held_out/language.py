"""transformers."""

import torch
import transformers
from runner import DEVICE, fails, passes
from torch.nn.functional import cross_entropy

SIZES = dict(vocab_size=800, hidden_size=96, intermediate_size=192, num_attention_heads=4)
DECODER = dict(num_key_value_heads=2, eos_token_id=None, pad_token_id=0, **SIZES)


def create(auto, config):
    return auto.from_config(config).to(DEVICE).eval()


def text(rows, length):
    return torch.randint(3, 800, (rows, length), device=DEVICE)


@passes()
def roberta_24_layers_one_sentence():
    config = transformers.RobertaConfig(num_hidden_layers=24, **SIZES)
    model = create(transformers.AutoModelForSequenceClassification, config)
    sentence = text(1, 20)

    @torch.inference_mode()
    def sentiment():
        return model(sentence).logits.argmax().item()

    return sentiment


@passes()
def qwen3_sampling_one_prompt():
    config = transformers.Qwen3Config(num_hidden_layers=4, head_dim=32, **DECODER)
    model, prompt = create(transformers.AutoModelForCausalLM, config), text(1, 9)

    def chat():
        return model.generate(prompt, max_new_tokens=30, do_sample=True, top_p=0.9, temperature=0.7)

    return chat


@passes()
def gpt_neox_training_with_checkpointing():
    config = transformers.GPTNeoXConfig(num_hidden_layers=20, use_cache=False, **SIZES)
    model = create(transformers.AutoModelForCausalLM, config).train()
    model.gradient_checkpointing_enable()
    optimizer, batch = torch.optim.AdamW(model.parameters()), text(2, 32)

    def step():
        model(batch, labels=batch).loss.backward()
        optimizer.step()
        model.zero_grad()

    return step


@fails(
    library="transformers/models/mixtral/modeling_mixtral.py",
    at="for expert_idx in expert_hit",
)
def mixtral_eager_experts():
    config = transformers.MixtralConfig(
        num_hidden_layers=20, num_local_experts=8, experts_implementation="eager", **DECODER
    )
    model, batch = create(transformers.AutoModel, config), text(2, 48)

    def prefill():
        with torch.no_grad():
            return model(batch)

    return prefill


@fails(turns=6)
def score_each_answer_choice():
    config = transformers.MistralConfig(num_hidden_layers=3, **DECODER)
    model, question = create(transformers.AutoModelForCausalLM, config), text(1, 14)
    choices = {letter: text(1, 5) for letter in "ABCDEF"}

    def loss_of(answer):
        ids = torch.cat([question, answer], dim=1)
        return model(ids, labels=ids).loss.item()

    @torch.no_grad()
    def choose():
        losses = {letter: loss_of(answer) for letter, answer in choices.items()}  # <- change
        return min(losses, key=losses.get)

    return choose


@fails(turns=40)
def token_loss_row_by_row():
    config = transformers.ElectraConfig(num_hidden_layers=4, num_labels=9, **SIZES)
    model = create(transformers.AutoModelForTokenClassification, config).train()
    optimizer = torch.optim.Adam(model.parameters())
    batch, tags = text(40, 24), text(40, 24) % 9
    lengths = torch.randint(8, 24, (40,)).tolist()

    def step():
        logits = model(batch).logits
        loss = 0
        for row, length in enumerate(lengths):  # <- change
            loss += cross_entropy(logits[row, :length], tags[row, :length])
        optimizer.zero_grad()
        (loss / len(lengths)).backward()
        optimizer.step()

    return step


@fails(library="transformers/optimization.py", at='for p in group["params"]')
def adafactor_in_a_step():
    config = transformers.OPTConfig(
        vocab_size=800, hidden_size=64, ffn_dim=128, num_hidden_layers=4, num_attention_heads=4
    )
    model, batch = create(transformers.AutoModelForCausalLM, config).train(), text(4, 32)
    optimizer = transformers.optimization.Adafactor(model.parameters())

    def step():
        optimizer.zero_grad()
        model(batch, labels=batch).loss.backward()
        optimizer.step()

    return step
