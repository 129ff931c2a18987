"""Numeric features for free text, by latent semantic analysis."""

from typing import Any

import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

MAX_WORDS = 20_000
SAMPLE = 2000


def word_features(texts: pd.Series, topics: int) -> Any:
    """Make an unfitted transformer: TF-IDF reduced to `topics`, or "drop" if words are too few."""
    vectorizer = TfidfVectorizer(min_df=2, max_features=MAX_WORDS, sublinear_tf=True)
    try:
        words = len(vectorizer.fit(texts.iloc[:SAMPLE]).vocabulary_)
    except ValueError:  # no word occurs twice
        return "drop"
    if words < 2:
        return "drop"
    reduce = TruncatedSVD(min(topics, words - 1, len(texts) - 1), random_state=0)
    return make_pipeline(vectorizer, reduce, Normalizer())
