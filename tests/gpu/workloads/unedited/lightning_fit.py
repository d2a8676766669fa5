"""Three epochs of eight batches, with validation after each."""

import lightning
import torch
from torch.utils.data import DataLoader, TensorDataset


class Model(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1)
        )

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        loss = torch.nn.functional.mse_loss(self.layers(batch[0]), batch[1])
        # One line more.
        self.log("loss", loss)
        return loss

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        self.log("error", torch.nn.functional.l1_loss(self.layers(batch[0]), batch[1]))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())


torch.manual_seed(0)
data = TensorDataset(torch.randn(32, 16), torch.randn(32, 1))
trainer = lightning.Trainer(
    devices=1, max_epochs=3, logger=False, enable_checkpointing=False, enable_progress_bar=False
)
trainer.fit(Model(), DataLoader(data, batch_size=4), DataLoader(data, batch_size=16))
