"""Training data, training and adaptation. Needs the `train` extra."""
