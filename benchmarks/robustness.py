"""Mean F over the three sets when they are spoilt, with no settings; and the paper's trial."""

import numpy as np

import bpr_edge
from benchmarks.datasets import SETS, load, score
from benchmarks.degradations import DEGRADATIONS, degraded
from benchmarks.peers import PEERS

TRIAL_BLURRED = 29


def main() -> None:
    rivals = {"bpr-edge": bpr_edge.Detector(threads=1).detect, **PEERS}
    print("| |", " | ".join(rivals), "|")
    for kind in DEGRADATIONS:
        sets = [[degraded(sample, kind) for sample in load(name)] for name in SETS]
        means = [np.mean([score(detect, samples) for samples in sets]) for detect in rivals.values()]
        print(f"| {kind} |", " | ".join(f"{f:.3f}" for f in means), "|", flush=True)
    trial = list(load("bsds"))
    for turn, index in enumerate(np.random.default_rng(0).permutation(len(trial))[:TRIAL_BLURRED]):
        trial[index] = degraded(trial[index], ("blur σ 2", "blur σ 4")[turn % 2])
    print(
        "| the paper's trial |", " | ".join(f"{score(detect, trial):.3f}" for detect in rivals.values()), "|"
    )


if __name__ == "__main__":
    main()
