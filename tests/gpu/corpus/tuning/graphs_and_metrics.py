"""PyTorch Geometric and torchmetrics."""

import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn
import torchmetrics
from runner import DEVICE, fails, passes
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader


def graph(nodes, edges, device=DEVICE):
    return Data(
        x=torch.randn(nodes, 16),
        edge_index=torch.randint(nodes, (2, edges)),
        y=torch.randint(4, (nodes,)),
    ).to(device)


def predictions(count, classes):
    logits = torch.randn(count, classes, device=DEVICE)
    return logits.softmax(-1), torch.arange(count, device=DEVICE) % classes


@passes()
def gcn_full_batch_epochs():
    data, model = graph(500, 2000), gnn.GCN(16, 32, 2, 4).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    def train():
        history = []
        for _epoch in range(25):
            optimizer.zero_grad()
            loss = F.cross_entropy(model(data.x, data.edge_index), data.y)
            loss.backward()
            optimizer.step()
            history.append(float(loss.detach()))
        return history

    return train


@fails(turns=32)
def gin_one_molecule_at_a_time():
    molecules = [graph(20, 44) for _ in range(32)]
    model = gnn.GIN(16, 32, 3).to(DEVICE).eval()

    @torch.no_grad()
    def embed():
        vectors = []
        for molecule in molecules:  # <- change
            nodes = model(molecule.x, molecule.edge_index)
            vectors.append(nodes.sum(dim=0))
        return torch.stack(vectors)

    return embed


@passes()
def gin_on_a_batch_of_molecules():
    batch = Batch.from_data_list([graph(20, 44, "cpu") for _ in range(32)]).to(DEVICE)
    model = gnn.GIN(16, 32, 3).to(DEVICE).eval()

    @torch.no_grad()
    def embed():
        return gnn.global_add_pool(model(batch.x, batch.edge_index), batch.batch)

    return embed


@fails(
    library="torch_geometric/nn/conv/rgcn_conv.py",
    at="for i in range(self.num_relations)",
    turns=40,
)
def rgcn_with_40_relations():
    data = graph(300, 4000)
    relation = torch.randint(40, (4000,), device=DEVICE)
    conv = gnn.RGCNConv(16, 16, num_relations=40, num_blocks=4).to(DEVICE)
    return torch.no_grad()(lambda: conv(data.x, data.edge_index, relation))


@passes()
def gat_over_a_graph_loader():
    loader = DataLoader([graph(20, 60, "cpu") for _ in range(80)], batch_size=4)
    model = gnn.GAT(16, 32, 2, 4, heads=4).to(DEVICE).eval()

    @torch.no_grad()
    def predict():
        outputs = []
        for batch in loader:
            batch = batch.to(DEVICE)
            outputs.append(model(batch.x, batch.edge_index).argmax(-1).cpu())
        return outputs

    return predict


@fails(
    library="torchmetrics/functional/classification/roc.py",
    at="for i in range(num_classes)",
    turns=40,
)
def exact_roc_of_40_classes():
    metric = torchmetrics.ROC(task="multiclass", num_classes=40).to(DEVICE)
    scores, target = predictions(800, 40)

    def evaluate():
        metric.reset()
        metric.update(scores, target)
        return metric.compute()

    return evaluate


@passes()
def binned_auroc_of_40_classes():
    metric = torchmetrics.AUROC(task="multiclass", num_classes=40, thresholds=100).to(DEVICE)
    scores, target = predictions(400, 40)

    def evaluate():
        metric.reset()
        metric.update(scores, target)
        return metric.compute()

    return evaluate


@fails(turns=100)
def accuracy_of_each_class_by_hand():
    scores, target = predictions(5000, 100)

    def evaluate():
        hits = scores.argmax(1) == target
        return {c: hits[target == c].float().mean().item() for c in range(100)}  # <- change

    return evaluate


@passes()
def accuracy_of_each_class_by_torchmetrics():
    scores, target = predictions(5000, 100)
    metric = torchmetrics.Accuracy("multiclass", num_classes=100, average=None).to(DEVICE)
    return lambda: metric(scores, target).tolist()


@passes()
def structural_similarity():
    clean = torch.rand(4, 3, 96, 96, device=DEVICE)
    noisy = (clean + 0.05 * torch.randn_like(clean)).clamp(0, 1)
    metric = torchmetrics.image.StructuralSimilarityIndexMeasure(data_range=1.0).to(DEVICE)
    return lambda: metric(noisy, clean).item()


@fails(turns=48)
def pool_each_graph_inside_a_step():
    batch = Batch.from_data_list([graph(24, 60, "cpu") for _ in range(48)]).to(DEVICE)
    model = gnn.GraphSAGE(16, 32, 3, 4).to(DEVICE)
    labels = torch.randint(4, (48,), device=DEVICE)
    optimizer = torch.optim.Adam(model.parameters())

    def readout(nodes, owner, count):
        pooled = nodes.new_zeros(count, nodes.size(1))
        for g in range(count):  # <- change
            pooled[g] = nodes[owner == g].mean(0)
        return pooled

    def step():
        optimizer.zero_grad()
        logits = readout(model(batch.x, batch.edge_index), batch.batch, batch.num_graphs)
        F.cross_entropy(logits, labels).backward()
        optimizer.step()

    return step
