# The published best for Blog Feedback. Each run is a trial, and so has seeds of its own.
run: {type: int, min: 1, max: 10}
units: 4
n_layers: 2
activation: elu
learning_rate: 0.01
weight_decay: 0
dropout: 0
decay_rate: 0.95
