model: [DTR, Ridge, KNN]
max_depth: {type: choice, values: [5, 10, 20], when: {model: DTR}}
criterion: {type: choice, values: [squared_error, absolute_error], when: {model: DTR}}
alpha: {type: float, min: 1e-5, max: 1e5, sampling: log, step: 10, when: {model: Ridge}}
n_neighbors: {type: choice, values: [1, 5, 10, 15], when: {model: KNN}}
