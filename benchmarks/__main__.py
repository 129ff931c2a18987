"""Time harness beside a peer in the same run: python -m benchmarks NAME..."""

import argparse
import importlib
import os
import platform

NAMES = (
    *("blog-sweep", "epoch", "overhead", "pitchfork", "logistic", "posts", "tpe"),
    *("tables", "wide-table", "build-model", "scale", "soak"),
    *("grid-search", "latency", "driver", "gpu"),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=NAMES, metavar="NAME", help=", ".join(NAMES))
    for name in parser.parse_args().names:
        print(f"{name}, on {os.cpu_count()} {platform.machine()} cores")
        importlib.import_module(f"benchmarks.{name.replace('-', '_')}").main()
