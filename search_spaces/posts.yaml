family: [median, network]
preprocess: [1-of-C, 1-of-(C-1)]
optimizer: {type: choice, values: [rprop, adamw], when: &network {family: network}}
units: {type: int, min: 2, max: 16, sampling: log, when: *network}
n_layers: {type: fixed, value: 2, when: *network}
activation: {type: fixed, value: tanh, when: *network}
learning_rate: {type: float, min: 3e-4, max: 0.03, sampling: log, when: *network}
weight_decay: {type: float, min: 1e-3, max: 1, sampling: log, when: *network}
