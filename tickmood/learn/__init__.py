"""The one torch training loop: devices, checkpoints and progress."""
