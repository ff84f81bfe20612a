"""Trend models, walk-forward backtests, forecasts and their reports."""
