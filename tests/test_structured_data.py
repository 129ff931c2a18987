import numpy as np
import pytest

import harness
from harness.splitting.dataset import take_rows
from harness.splitting.structured import from_structured, to_structured

IMAGES, WORDS = np.arange(24.0).reshape(6, 2, 2), np.array(list("abcdef"), object)


def test_rows_of_nested_arrays_keep_their_nesting_shapes_and_types():
    taken = from_structured(
        take_rows(to_structured({"pair": (IMAGES, [WORDS]), "id": np.arange(6)}), np.r_[4, 1])
    )
    images, words = taken["pair"]
    assert isinstance(taken["pair"], tuple) and isinstance(words, list)
    assert np.array_equal(images, IMAGES[[4, 1]]) and words[0].tolist() == ["e", "b"]
    assert taken["id"].dtype == int


def test_a_dataset_tells_several_inputs_from_a_list_of_rows():
    assert harness.Dataset([IMAGES, WORDS], np.arange(6)).rows == 6
    assert isinstance(harness.Dataset(list(IMAGES), np.arange(6)).x, list)
    with pytest.raises(harness.InputError, match="x has 6 rows, but y has 5"):
        harness.Dataset(list(IMAGES), np.arange(5))


def test_the_digest_follows_each_input_and_its_name():
    inputs = [{"a": WORDS}, {"a": WORDS.copy()}, {"a": WORDS[::-1]}, {"b": WORDS}]
    first, copy, *others = (harness.Dataset(x, np.arange(6)).digest() for x in inputs)
    assert first == copy and first not in others
