"""`SearchCV` against `GridSearchCV(n_jobs=2)`, as whole processes, on a long and a short search."""

from benchmarks.timing import time_peer


def main() -> None:
    for rows, schedulers in ((7000, ("none", "asha")), (50, ("none",))):
        theirs, peer = time_peer("forest_search", "scikit-learn", str(rows))
        print(f"  {rows:,} rows: GridSearchCV {theirs:.1f} s, best R2 {peer['best']:.4f}")
        for scheduler in schedulers:
            ours, found = time_peer("forest_search", scheduler, str(rows))
            print(
                f"    scheduler {scheduler}: {ours:.1f} s, {ours / theirs:.2f} of its time,"
                f" best R2 {found['best']:.4f}"
            )
