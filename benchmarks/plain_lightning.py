"""The peer for training: the Lightning + timm + DataLoader script that a researcher would write, in float32."""

import numpy as np
import pytorch_lightning as lightning
import timm
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2


class Scans(Dataset):
    def __init__(self, files, labels, size, shift=0.0):
        self.files, self.labels, self.size, self.shift = files, labels, size, shift
        normalise = v2.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        self.transform = v2.Compose([v2.Resize(size), v2.ToImage(), v2.ToDtype(torch.float32, scale=True), normalise])

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        image = self.transform(Image.open(self.files[index]).convert("RGB"))
        steps = [round(np.random.uniform(-self.shift, self.shift) * side) for side in self.size]
        return image.roll(steps, (1, 2)), self.labels[index]


class Classifier(lightning.LightningModule):
    def __init__(self, recipe, class_weights):
        super().__init__()
        self.network = timm.create_model(recipe.architecture, pretrained=True, num_classes=2)
        self.recipe, self.loss = recipe, torch.nn.CrossEntropyLoss(class_weights)
        self.mixup = v2.MixUp(alpha=recipe.augment.mixup, num_classes=2)

    def training_step(self, batch):
        images, targets = self.mixup(*batch)
        return self.loss(self.network(images), targets)

    def predict_step(self, batch):
        return self.network(batch[0]).softmax(dim=1)

    def configure_optimizers(self):
        rate, steps = self.recipe.learning_rate, self.trainer.estimated_stepping_batches
        optimizer = torch.optim.AdamW(self.parameters(), rate, weight_decay=self.recipe.weight_decay)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.25, cycle_momentum=False)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def train(recipe, files, labels, size, seed):
    """Returns a function from files to probabilities."""
    lightning.seed_everything(seed, verbose=False)
    counts = np.bincount(labels)
    model = Classifier(recipe, torch.tensor(counts.mean() / counts, dtype=torch.float32))
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    trainer = lightning.Trainer(max_epochs=recipe.epochs, devices=1, **quiet)
    scans = Scans(files, labels, size, recipe.augment.shift)
    loader = DataLoader(scans, recipe.batch_size, shuffle=True, drop_last=True, num_workers=1, persistent_workers=True)
    trainer.fit(model, loader)
    return lambda new: torch.cat(trainer.predict(model, DataLoader(Scans(new, [0] * len(new), size), 16))).numpy()
