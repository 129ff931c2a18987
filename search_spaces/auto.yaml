# The space of Runje and Shankaranarayana (2023) for auto.
family: network
preprocess: none
units: {type: int, min: 16, max: 24}
n_layers: 2
activation: elu
learning_rate: {type: float, min: 0.01, max: 0.3, sampling: log}
weight_decay: {type: float, min: 0.01, max: 0.3, sampling: log}
dropout: {type: float, min: 0, max: 0.5}
decay_rate: {type: float, min: 0.8, max: 1, sampling: reverse_log}
