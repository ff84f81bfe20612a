"""Any network as a model."""

from dataclasses import astuple

import numpy as np
import torch
from torch import Tensor, nn

from tickmood.core.settings.predictor import PredictorSettings
from tickmood.learn.device import pick_device
from tickmood.learn.loop import Schedule, fit, shuffled
from tickmood.predictor.models.interface import Array, Examples, Inputs, State, Task, Windows
from tickmood.predictor.models.networks import Shape, build_network

PREDICTION_BATCH = 2048
FEWEST_STEPS = 16  # in an epoch, so that a short history is still learnt
LOG_SPREAD_LIMIT = 12.0


class Resident:
    """Inputs held on the device, where a batch's windows are gathered and normalised."""

    def __init__(self, inputs: Inputs, device: torch.device) -> None:
        none = np.empty((len(inputs), 0))
        windows = inputs.windows or Windows(none, np.arange(len(inputs)), 0, none, none)
        first = int(windows.ends.min()) + 1 - max(windows.length, 1)
        self._series = torch.tensor(windows.series[first : windows.ends.max() + 1], device=device)
        self._ends = torch.tensor(windows.ends - first, device=device)[:, None]
        self._steps = torch.arange(1 - windows.length, 1, device=device)
        self._shift = torch.tensor(windows.shift, device=device)[:, None]
        self._scale = torch.tensor(windows.scale, device=device)[:, None]
        self._context = torch.tensor(np.nan_to_num(inputs.context), device=device).float()
        self.rows = torch.arange(len(inputs), device=device)

    def batch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        raw = self._series[self._ends[rows] + self._steps]
        windows = ((raw - self._shift[rows]) / self._scale[rows]).float().nan_to_num()
        return windows, self._context[rows]


class Neural:
    def __init__(self, task: Task, settings: PredictorSettings) -> None:
        self._task, self._settings = task, settings
        self._shape = Shape(0, 0, 0, 0)
        self._network = nn.Module()

    def fit(self, train: Examples, held_out: Examples) -> None:
        settings, windows = self._settings.network, train.inputs.windows
        device = pick_device(settings.device)
        length, channels = (windows.length, windows.series.shape[1]) if windows else (0, 0)
        self._shape = Shape(length, channels, train.inputs.context.shape[1], self._task.width)
        torch.manual_seed(self._settings.seed)
        self._network = build_network(self._settings.model, self._shape, settings).to(device)
        dtype = torch.int64 if self._task.classifies else torch.float32
        x, xh = Resident(train.inputs, device), Resident(held_out.inputs, device)
        y, yh = (torch.tensor(e.targets, dtype=dtype, device=device) for e in (train, held_out))
        size = min(settings.batch_size, max(8, len(train) // FEWEST_STEPS))
        fit(
            self._network,
            # The whole order crosses to the device at once, not a batch at a time.
            lambda generator: torch.split(shuffled(len(y), len(y), generator)[0].to(device), size),
            lambda rows: self._loss(self._network(*x.batch(rows)).float(), y[rows]),
            lambda: {"loss": float(self._loss(self._outputs(xh, torch.float32), yh))},
            Schedule(
                settings.epochs,
                settings.learning_rate,
                settings.weight_decay,
                patience=settings.patience,
                seed=self._settings.seed,
            ),
        )
        self._serve()

    def predict(self, inputs: Inputs) -> Array:
        device = next(self._network.parameters()).device
        with torch.inference_mode():
            raw = self._outputs(Resident(inputs, device), torch.float64)
            if self._task.classifies:
                return raw.softmax(1).cpu().numpy()
            return torch.cat([raw[:, :1], _spread(raw)], 1).cpu().numpy()

    def state(self) -> State:
        weights = {k: v.float().cpu().numpy() for k, v in self._network.state_dict().items()}
        return {"shape": np.array(astuple(self._shape)), **weights}

    def restore(self, state: State) -> None:
        self._shape = Shape(*state["shape"].tolist())
        # Made without values, so that loading draws nothing from a training run's random state.
        with torch.device("meta"):
            self._network = build_network(self._settings.model, self._shape, self._settings.network)
        weights = {k: torch.tensor(v) for k, v in state.items() if k != "shape"}
        self._network.load_state_dict(weights, assign=True)
        wanted = self._settings.network.device
        self._network.to(pick_device(wanted if wanted == "cpu" else "auto"))
        self._serve()

    def _serve(self) -> None:
        """In double precision, a call is the same on any device and in any batch."""
        self._network.double().eval()

    def _outputs(self, inputs: Resident, dtype: torch.dtype) -> Tensor:
        batches = (inputs.batch(rows) for rows in torch.split(inputs.rows, PREDICTION_BATCH))
        return torch.cat([self._network(w.to(dtype), c.to(dtype)) for w, c in batches])

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self._task.classifies:
            return nn.functional.cross_entropy(outputs, targets)
        if self._task.kind == "mean":
            return nn.functional.mse_loss(outputs[:, 0], targets)
        spread = _spread(outputs)[:, 0]
        return (spread.log() + ((outputs[:, 0] - targets) / spread) ** 2 / 2).mean()


def _spread(outputs: Tensor) -> Tensor:
    return outputs[:, 1:].clamp(-LOG_SPREAD_LIMIT, LOG_SPREAD_LIMIT).exp()
