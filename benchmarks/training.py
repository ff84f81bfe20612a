"""Fitting the predictor's networks, against the DataLoader loop that most people would write."""

from functools import partial

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from benchmarks.timing import fastest
from tickmood.core.settings.predictor import NetworkSettings, PredictorSettings
from tickmood.learn.device import pick_device
from tickmood.predictor.models.interface import Examples, Inputs, Task, Windows
from tickmood.predictor.models.networks import Shape, build_network
from tickmood.predictor.models.neural import Neural

ROWS, HELD_OUT, LENGTH, CHANNELS, FEATURES, EPOCHS, RUNS = 40_000, 4_000, 32, 2, 94, 2, 2
NETWORK = NetworkSettings(epochs=EPOCHS)
DEVICE = pick_device()


def examples() -> Examples:
    """The first feature leans towards the direction, so there is something to learn."""
    random, count = np.random.default_rng(0), ROWS + HELD_OUT
    series = 100 + random.normal(size=(count + LENGTH, CHANNELS)).cumsum(0)
    context = random.normal(size=(count, FEATURES)).astype(np.float32)
    ends = np.arange(count) + LENGTH
    windows = Windows(series, ends, LENGTH, series[ends], np.full((count, CHANNELS), LENGTH**0.5))
    rises = context[:, 0] + random.normal(size=count) > 0
    return Examples(Inputs(context, windows), 2 * rises.astype(np.int64))


class Rows(Dataset):
    """Every window is normalised beforehand, which spares the loop that work."""

    def __init__(self, rows: Examples) -> None:
        columns = rows.inputs.windows.values(), rows.inputs.context, rows.targets
        self._columns = [torch.from_numpy(column) for column in columns]

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, row: int) -> tuple:
        return tuple(column[row] for column in self._columns)


def plain(model: str, train: Examples, held_out: Examples) -> np.ndarray:
    network = build_network(model, Shape(LENGTH, CHANNELS, FEATURES, 3), NETWORK).to(DEVICE)
    optimizer = torch.optim.AdamW(
        network.parameters(), NETWORK.learning_rate, weight_decay=NETWORK.weight_decay
    )
    learning = DataLoader(Rows(train), NETWORK.batch_size, shuffle=True)
    checking = DataLoader(Rows(held_out), NETWORK.batch_size)
    for _ in range(EPOCHS):
        network.train()
        for batch in learning:
            *inputs, targets = (part.to(DEVICE) for part in batch)
            nn.functional.cross_entropy(network(*inputs), targets).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        network.eval()
        with torch.no_grad():
            outputs = [network(w.to(DEVICE), c.to(DEVICE)) for w, c, _ in checking]
    return torch.cat(outputs).cpu().numpy()


def ours(model: str, train: Examples, held_out: Examples) -> np.ndarray:
    neural = Neural(Task("direction"), PredictorSettings(model=model, network=NETWORK))
    neural.fit(train, held_out)
    return neural.predict(held_out.inputs)


def main() -> None:
    rows = examples()
    train, held_out = rows[:ROWS], rows[ROWS:]
    card = torch.cuda.get_device_name() if DEVICE.type == "cuda" else "the CPU"
    print("## Training a network\n")
    print(
        f"{EPOCHS} epochs over {ROWS:,} generated rows, each a window of {LENGTH} bars and "
        f"{FEATURES} features, on {card}; the best of {RUNS} runs. The peer is a plain DataLoader "
        "loop around the same network. Accuracy is on held-out rows, where 75% is possible.\n"
    )
    print("| Network | tickmood, s | Accuracy | DataLoader loop, s | Accuracy | Times as fast |")
    print("|---" + "|--:" * 5 + "|")
    for model in ("mlp", "gru", "transformer"):
        seconds, cells = [], []
        for way in (ours, plain):
            taken, outputs = fastest(partial(way, model, train, held_out), RUNS)
            seconds.append(taken)
            cells.append(f"{taken:.2f} | {np.mean(outputs.argmax(1) == held_out.targets):.1%}")
        print(f"| {model} | {' | '.join(cells)} | {seconds[1] / seconds[0]:.1f} |")


if __name__ == "__main__":
    main()
