# For every monotonic task: harness run TASK --space monotone-wide --grace-period 9
# A value that is listed twice is drawn twice as often. A boosting trial costs about six networks.
family: [network, network, network, network, network, network, boosting]
preprocess: [log, log, log, minmax, standard, quantile]

network: {type: choice, values: [type1, type2, type2], when: &network {family: network}}
units: {type: int, min: 4, max: 32, sampling: log, when: *network}
n_layers: {type: choice, values: [1, 2, 2, 3], when: *network}
activation: {type: fixed, value: elu, when: *network}
learning_rate: {type: float, min: 1e-3, max: 0.1, sampling: log, when: *network}
weight_decay: {type: choice, values: [0, 0.01, 0.03, 0.1, 0.3], when: *network}
dropout: {type: choice, values: [0, 0.05, 0.1, 0.25, 0.5], when: *network}
decay_rate: {type: float, min: 0.8, max: 1, sampling: reverse_log, when: *network}

shrinkage: {type: float, min: 0.03, max: 0.2, sampling: log, when: &boosting {family: boosting}}
max_leaf_nodes: {type: int, min: 8, max: 128, sampling: log, when: *boosting}
min_samples_leaf: {type: int, min: 5, max: 100, sampling: log, when: *boosting}
l2_regularization: {type: float, min: 0.01, max: 100, sampling: log, when: *boosting}
max_features: {type: float, min: 0.2, max: 1, when: *boosting}
