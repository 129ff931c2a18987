"""Start Ray and stop it, in the quickest way known: the one that harness uses."""

import sys
from pathlib import Path

from harness.execution.runtime.local_ray import local_ray

if __name__ == "__main__":
    with local_ray(1):
        Path(sys.argv[1]).write_text("{}")
