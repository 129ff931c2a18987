"""Getting a trial's values back from the JSON that a journal holds."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from harness.json_text import to_json
from harness.space.domains import Choice, identity
from harness.space.space import Space, Values


class ValueCodec:
    """A choice may be any object, such as a function. It is found again by its text."""

    def __init__(self, space: Space) -> None:
        self._choices = {
            name: each.domain.values
            for name, each in space.parameters.items()
            if isinstance(each.domain, Choice)
        }
        self._by_text = {name: _by_text(values) for name, values in self._choices.items()}
        self._ambiguous = [
            name
            for name, by_text in self._by_text.items()
            if any(len(alike) > 1 for alike in by_text.values())
        ]

    def choice_indices(self, values: Values) -> dict[str, int] | None:
        """The position of each choice that shares its text with another, as two lambdas do."""
        return {
            name: list(map(identity, self._choices[name])).index(identity(values[name]))
            for name in self._ambiguous
            if name in values
        } or None

    def decode(self, params: Values, indices: Mapping[str, Any] | None) -> Values | None:
        """The values as the searcher gave them, or None if the journal cannot tell."""
        values = dict(params)
        for name in self._choices.keys() & params.keys():
            alike = list(self._by_text[name].get(to_json(params[name]), {0: params[name]}).values())
            if len(alike) > 1 and name not in (indices or {}):
                return None
            values[name] = self._choices[name][indices[name]] if indices and alike[1:] else alike[0]
        return values


def _by_text(values: Any) -> dict[str, dict[object, Any]]:
    found: dict[str, dict[object, Any]] = defaultdict(dict)
    for value in values:
        found[to_json(value)][identity(value)] = value
    return found
