family: network
preprocess: standard
units: {type: int, min: 4, max: 16}
n_layers: 2
activation: elu
learning_rate: {type: float, min: 1e-3, max: 1e-1, sampling: log}
weight_decay: {type: float, min: 0.03, max: 0.3, sampling: log}
dropout: {type: float, min: 0, max: 0.5}
decay_rate: {type: float, min: 0.8, max: 1, sampling: reverse_log}
