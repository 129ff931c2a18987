solver:
  - newton
  - newton-cg
  - l-bfgs
  - sklearn-newton-cholesky
  - sklearn-newton-cg
  - sklearn-lbfgs
  - sklearn-liblinear
  - sklearn-sag
  - sklearn-saga
  - gradient-descent
step_size: {type: float, min: 1e-4, max: 10, sampling: log, step: 2, when: {solver: gradient-descent}}
# A solver is stopped once it has had this long.
max_seconds: 5
