"""Use `harness.SearchCV` in place of scikit-learn's `GridSearchCV`.

Run it with `python examples/search_cv.py`.
"""

from sklearn.datasets import load_iris
from sklearn.svm import SVC

import harness

search = harness.SearchCV(SVC(), {"C": [0.1, 1, 10], "kernel": ["linear", "rbf"]})
search.fit(*load_iris(return_X_y=True))
print(search.best_params_, search.best_score_)
