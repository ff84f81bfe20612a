"""Text in, probabilities out: cleaning, the RNN, its training and speeches."""
