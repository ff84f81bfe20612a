from dataclasses import replace

import pytest
import torch
from torch import nn

from tickmood.core.errors import TickmoodError
from tickmood.learn.device import pick_device
from tickmood.learn.loop import Schedule, fit, shuffled

SCHEDULE = Schedule(epochs=6, learning_rate=0.05, warmup=0.1)


def train(schedule=SCHEDULE, validate=None, stop_at_step=None, device="cpu", **options):
    torch.manual_seed(0)
    x = torch.randn(256, 3).to(device)
    y = x @ torch.tensor([[1.0], [-2.0], [0.5]], device=device)
    net = nn.Sequential(nn.Linear(3, 16), nn.Dropout(0.1), nn.Linear(16, 1)).to(device)
    steps = []

    def loss(rows):
        if len(steps) == stop_at_step:
            raise KeyboardInterrupt
        steps.append(rows)
        return nn.functional.mse_loss(net(x[rows]), y[rows])

    def measure():
        return validate(net) if validate else {"loss": nn.functional.mse_loss(net(x), y).item()}

    history = fit(net, lambda g: shuffled(256, 32, g), loss, measure, schedule, **options)
    return net, history, len(steps)


def test_a_linear_rule_is_learnt_while_the_rate_decays():
    _, history, _ = train()
    assert history.best.validation["loss"] < 0.05
    assert history.epochs[-1].learning_rate < history.epochs[0].learning_rate / 100


def test_a_resumed_run_ends_exactly_like_an_uninterrupted_one(tmp_path):
    whole, whole_history, _ = train()
    checkpoint = tmp_path / "run.safetensors"
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint=checkpoint, stop_at_step=27)
    resumed, history, steps = train(checkpoint=checkpoint)
    assert steps == 3 * 8
    assert history == whole_history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_the_best_epoch_is_kept_and_patience_ends_the_run():
    losses, seen = iter([3.0, 1.0, 2.0, 2.0, 0.0]), []

    def validate(net):
        seen.append(net[0].weight.clone())
        return {"loss": next(losses)}

    net, history, _ = train(replace(SCHEDULE, patience=2), validate)
    assert (history.best_epoch, len(history.epochs)) == (2, 4)
    assert torch.equal(net[0].weight, seen[1])


def test_a_checkpoint_of_other_settings_is_refused(tmp_path):
    train(checkpoint=tmp_path / "run.safetensors")
    with pytest.raises(TickmoodError, match="other settings"):
        train(replace(SCHEDULE, seed=1), checkpoint=tmp_path / "run.safetensors")


def test_divergence_is_reported():
    with pytest.raises(TickmoodError, match="diverged"):
        train(replace(SCHEDULE, learning_rate=1e30))


def test_an_unknown_device_is_named():
    with pytest.raises(TickmoodError, match="gpu"):
        pick_device("gpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_mixed_precision_on_cuda_learns_too():
    assert train(device=pick_device())[1].best.validation["loss"] < 0.05
