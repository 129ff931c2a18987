# For every monotonic task: harness run TASK --space monotone-wide --search tpe
family: [network, boosting]
preprocess: [minmax, standard, log, quantile]

network: {type: choice, values: [type1, type2], when: &network {family: network}}
units: {type: int, min: 4, max: 32, sampling: log, when: *network}
n_layers: {type: int, min: 1, max: 3, when: *network}
activation: {type: fixed, value: elu, when: *network}
learning_rate: {type: float, min: 5e-4, max: 0.1, sampling: log, when: *network}
weight_decay: {type: float, min: 0, max: 0.3, when: *network}
dropout: {type: float, min: 0, max: 0.5, when: *network}
decay_rate: {type: float, min: 0.8, max: 1, sampling: reverse_log, when: *network}

shrinkage: {type: float, min: 0.01, max: 0.2, sampling: log, when: &boosting {family: boosting}}
max_leaf_nodes: {type: int, min: 4, max: 128, sampling: log, when: *boosting}
min_samples_leaf: {type: int, min: 5, max: 100, sampling: log, when: *boosting}
l2_regularization: {type: float, min: 0.01, max: 100, sampling: log, when: *boosting}
max_features: {type: float, min: 0.1, max: 1, when: *boosting}
