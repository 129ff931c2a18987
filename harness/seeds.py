"""Independent seeds from a run's seed."""

import hashlib


def derive_seed(*parts: int | str) -> int:
    """A 31-bit seed that depends on `parts` alone, on any machine and library version."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1
