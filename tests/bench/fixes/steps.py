"""Steps of real libraries' small models, most with several faults of different weight."""

import copy

import timm
import torch
import torchmetrics
import torchvision
import transformers
from runner import DEVICE, large
from torch import nn
from torch.nn import functional
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GraphSAGE
from torchvision.transforms import v2
from workload import workload

SMALL_BERT = transformers.BertConfig(
    vocab_size=1000, hidden_size=128, num_hidden_layers=4, num_attention_heads=4
)


def rand(*shape):
    return torch.rand(*shape, device=DEVICE)


def integers(below, *shape):
    return torch.randint(below, shape, device=DEVICE)


def descend(loss, optimizer):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@workload
def gpt2_training():
    config = transformers.GPT2Config(vocab_size=1000, n_embd=128, n_layer=6, n_head=4)
    model = transformers.GPT2LMHeadModel(config).to(DEVICE)
    optimizer, tokens = torch.optim.AdamW(model.parameters()), integers(1000, 8, 64)
    weights = [p.detach() for p in model.parameters()]
    averages = copy.deepcopy(weights)

    def step(fixed):
        descend(model(tokens, labels=tokens).loss, optimizer)
        if fixed == "average":
            torch._foreach_lerp_(averages, weights, 0.01)
        else:
            for average, weight in zip(averages, weights, strict=True):  # fault: average
                average.lerp_(weight, 0.01)
        if fixed == "norms":
            return torch.stack(torch._foreach_norm([p.grad for p in model.parameters()])).tolist()
        return [p.grad.norm().item() for p in model.parameters()]  # fault: norms

    return step


@workload
def resnet_training():
    model = torchvision.models.resnet18(num_classes=10).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    images, labels = rand(large(128), 3, 32, 32), integers(10, large(128))
    prepare = v2.Compose([v2.Resize(40), v2.Normalize([0.5] * 3, [0.25] * 3)])

    def step(fixed):
        if fixed == "prepare":
            batch = prepare(images)
        else:
            batch = torch.stack([prepare(image) for image in images])  # fault: prepare
        logits = model(batch)
        descend(functional.cross_entropy(logits, labels), optimizer)
        hits = logits.argmax(1) == labels
        return hits.sum().item() if fixed == "hits" else sum(h.item() for h in hits)  # fault: hits

    return step


@workload
def timm_training():
    model = timm.create_model("vit_tiny_patch16_224", img_size=32, num_classes=10).to(DEVICE)
    old, new = timm.utils.ModelEmaV2(model), timm.utils.ModelEmaV3(model)
    plain = torch.optim.AdamW(model.parameters(), foreach=False)
    fused = torch.optim.AdamW(model.parameters(), fused=True)
    images = rand(8, 3, 32, 32)

    def step(fixed):
        model.zero_grad()
        model(images).square().mean().backward()
        (new if fixed == "average" else old).update(model)  # fault: average
        (fused if fixed == "optimizer" else plain).step()  # fault: optimizer

    return step


@workload
def bert_requests():
    model = transformers.BertModel(SMALL_BERT).to(DEVICE).eval()
    prompts, scores = integers(1000, 8, 1, 32), rand(200, 50)

    @torch.no_grad()
    def step(fixed):
        if fixed == "ranking":
            best = scores.argmax(1).tolist()
        else:
            best = [row.argmax().item() for row in scores]  # fault: ranking
        if fixed == "prompts":
            return best, model(prompts.flatten(0, 1))
        return best, [model(prompt) for prompt in prompts]  # fault: prompts

    return step


@workload
def graph_classification():
    model = GraphSAGE(16, 32, num_layers=2).to(DEVICE)
    graphs = [Data(x=rand(30, 16), edge_index=integers(30, 2, 90)) for _ in range(32)]
    batch = Batch.from_data_list(graphs)

    @torch.no_grad()
    def step(fixed):
        if fixed == "scaling":
            batch.x.view(32, -1).abs().amax(1)
        else:
            torch.stack([graph.x.abs().max() for graph in graphs])  # fault: scaling
        if fixed == "graphs":
            return model(batch.x, batch.edge_index)
        return [model(graph.x, graph.edge_index) for graph in graphs]  # fault: graphs

    return step


@workload
def metrics():
    accuracy = torchmetrics.Accuracy("multiclass", num_classes=100).to(DEVICE)
    guesses, labels = integers(100, 24, 1), integers(100, 24, 1)

    def step(fixed):
        if fixed == "classes":
            counts = labels.flatten().bincount(minlength=100)
        else:
            counts = [(labels == label).sum() for label in range(100)]  # fault: classes
        if fixed == "updates":
            return counts, accuracy.update(guesses, labels)
        for guess, label in zip(guesses, labels, strict=True):  # fault: updates
            accuracy.update(guess, label)

    return step


@workload
def recurrent_training():
    cell, layer = nn.LSTMCell(32, 64).to(DEVICE), nn.LSTM(32, 64).to(DEVICE)
    x, targets = rand(60, 16, 32), rand(60, 16, 64)

    def step(fixed):
        if fixed == "targets":
            scaled = targets / targets.norm(dim=2, keepdim=True)
        else:
            rows = [t / t.norm(dim=1, keepdim=True) for t in targets]  # fault: targets
            scaled = torch.stack(rows)
        if fixed == "cells":
            return functional.mse_loss(layer(x)[0], scaled).backward()
        state, outputs = None, []
        for item in x:  # fault: cells
            state = cell(item, state)
            outputs.append(state[0])
        functional.mse_loss(torch.stack(outputs), scaled).backward()

    return step


@workload
def emptied_cache():
    model = torchvision.models.resnet18().to(DEVICE).eval()
    images = rand(large(32), 3, 224, 224)

    @torch.no_grad()
    def step(fixed):
        logits = model(images)
        if fixed == "labels":
            labels = logits.argmax(1)
        else:
            labels = torch.stack([row.argmax() for row in logits])  # fault: labels
        if fixed != "cache":
            torch.cuda.empty_cache()  # fault: cache
        return labels

    return step


@workload
def one_small_request():
    model = timm.create_model("vit_tiny_patch16_224", img_size=64).to(DEVICE).eval()
    image, graph = rand(1, 3, 64, 64), torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(image)
        with torch.cuda.graph(graph):
            model(image)

    @torch.no_grad()
    def step(fixed):
        return graph.replay() if fixed else model(image)  # fault: eager

    return step


@workload
def large_batch_training():
    model = torchvision.models.resnet50().to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    images = rand(large(64), 3, 224, 224)
    return lambda fixed: descend(model(images).square().mean(), optimizer)
