"""Optimisers, Lightning, PyTorch Geometric and torchmetrics."""

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from runner import DEVICE, fails, passes
from torch import nn
from torch.utils.data import DataLoader
from torch_geometric.nn import GCN2Conv, HeteroConv, SAGEConv, TransformerConv
from torchmetrics.classification import MultilabelF1Score
from torchmetrics.retrieval import RetrievalMAP


def tower(depth, width=48):
    layers = [part for _ in range(depth) for part in (nn.Linear(width, width), nn.ELU())]
    return nn.Sequential(*layers)


def noise(*shape):
    return torch.randn(shape, device=DEVICE)


def edges(nodes, count):
    return torch.randint(nodes, (2, count), device=DEVICE)


class Autoencoder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.Linear(48, 16), nn.Linear(8, 48)

    def training_step(self, x):
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        code = mean + torch.randn_like(mean) * (0.5 * log_variance).exp()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).mean()
        return nn.functional.mse_loss(self.decoder(code), x) + 0.5 * divergence

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def trainer():
    local = [LightningEnvironment()]  # Looking for a cluster would start MPI.
    return lightning.Trainer(
        accelerator=DEVICE, devices=1, max_epochs=2, barebones=True, plugins=local
    )


@passes()
def lightning_variational_autoencoder():
    module, loader = Autoencoder(), DataLoader(torch.randn(320, 48), batch_size=16, shuffle=True)
    return lambda: trainer().fit(module, loader)


@fails(turns=32)
def lightning_step_scores_each_pair():
    class Ranker(Autoencoder):
        def training_step(self, x):
            codes = self.encoder(x)
            margins = []
            for anchor, other in zip(codes[::2], codes[1::2], strict=True):  # <- change
                margins.append(torch.relu(1 - (anchor * other).sum()))
            return torch.stack(margins).mean()

    module, loader = Ranker(), DataLoader(torch.randn(256, 48), batch_size=64)
    return lambda: trainer().fit(module, loader)


@fails(turns=36)
def finite_gradient_check():
    net, batch = tower(18).to(DEVICE), noise(64, 48)
    optimizer = torch.optim.RMSprop(net.parameters())

    def step():
        optimizer.zero_grad()
        net(batch).abs().mean().backward()
        if all(torch.isfinite(p.grad).all() for p in net.parameters()):  # <- change
            optimizer.step()

    return step


@passes()
def adversarial_training_over_a_loader():
    generator, critic = tower(3).to(DEVICE), tower(3).to(DEVICE)
    for_generator = torch.optim.Adam(generator.parameters())
    for_critic = torch.optim.Adam(critic.parameters())
    loader = DataLoader(torch.randn(480, 48), batch_size=16)

    def epoch():
        for real in loader:
            fake = generator(noise(16, 48))
            for_critic.zero_grad()
            (critic(fake.detach()).mean() - critic(real.to(DEVICE)).mean()).backward()
            for_critic.step()
            for_generator.zero_grad()
            (-critic(fake).mean()).backward()
            for_generator.step()

    return epoch


@fails(
    library="torch_geometric/nn/conv/hetero_conv.py",
    at="for edge_type, conv in self.convs.items()",
    turns=28,
)
def hetero_conv_with_28_edge_types():
    links = {("item", f"link{i}", "item"): edges(200, 500) for i in range(28)}
    conv = HeteroConv({kind: SAGEConv(24, 24) for kind in links}).to(DEVICE)
    features = {"item": noise(200, 24)}

    @torch.no_grad()
    def forward():
        return conv(features, links)

    return forward


@passes()
def gcnii_with_32_layers():
    convs = nn.ModuleList(GCN2Conv(24, 0.1, 0.5, layer + 1) for layer in range(32)).to(DEVICE)
    features, edge_index = noise(200, 24), edges(200, 800)

    @torch.no_grad()
    def forward():
        x = features
        for conv in convs:
            x = conv(x, features, edge_index).relu()
        return x

    return forward


@passes()
def graph_transformer_link_prediction():
    conv = TransformerConv(24, 16, heads=2).to(DEVICE)
    optimizer = torch.optim.Adam(conv.parameters())
    features, edge_index = noise(300, 24), edges(300, 1200)

    def step():
        optimizer.zero_grad()
        z = conv(features, edge_index)
        source, target = edge_index
        loss = -nn.functional.logsigmoid((z[source] * z[target]).sum(-1)).mean()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


@fails(
    library="torchmetrics/retrieval/base.py",
    at="for mini_preds, mini_target in zip(",
    turns=60,
)
def retrieval_map_of_60_queries():
    metric, position = RetrievalMAP().to(DEVICE), torch.arange(1200, device=DEVICE)
    scores, relevant, query = noise(1200).sigmoid(), position % 3 == 0, position // 20

    def evaluate():
        metric.reset()
        metric.update(scores, relevant, indexes=query)
        return metric.compute()

    return evaluate


@passes()
def multilabel_f1_of_80_labels():
    metric = MultilabelF1Score(num_labels=80).to(DEVICE)
    logits, present = noise(256, 80), (noise(256, 80) > 1).long()
    return lambda: metric(logits, present).item()


@fails(turns=48)
def jacobian_one_row_at_a_time():
    net, x = tower(3).to(DEVICE), noise(48).requires_grad_()
    basis = torch.eye(48, device=DEVICE)

    def jacobian():
        y = net(x)
        rows = [torch.autograd.grad(y, x, v, retain_graph=True)[0] for v in basis]  # <- change
        return torch.stack(rows)

    return jacobian


@passes()
def jacobian_by_jacrev():
    net, x = tower(3).to(DEVICE), noise(48)
    return lambda: torch.func.jacrev(net)(x)
