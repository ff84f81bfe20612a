"""Predictors on a home: training, live calls, verification and backtests."""
