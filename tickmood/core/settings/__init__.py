"""The settings of `tickmood.toml`, one module per part."""
