"""Fourteen stone types cut into tiles, a strip held out at a time; then each type as a stranger."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.stone_common import STRIPS, by_strip, cut_slabs, describe, held_out_verdicts


def main():
    with tempfile.TemporaryDirectory() as folder:
        cut_slabs(Path(folder))
        data, strips = by_strip(describe(Path(folder))[0])
    right = passed = 0
    for strip in range(STRIPS):
        best, verdicts = held_out_verdicts(data, strips != strip, strips == strip)
        right += (best == data.labels[strips == strip]).sum()
        passed += sum(verdict.outcome == "pass" for verdict in verdicts)
    print(
        f"{len(strips)} tiles: {right / len(strips):.1%} right, {passed / len(strips):.1%} passed"
    )

    shares = {}
    for label, name in enumerate(data.classes):
        stranger, caught, doubted = data.labels == label, [], []
        for strip in range(STRIPS):
            test = stranger | (strips == strip)
            unknown = np.array([v.label is None for v in held_out_verdicts(data, ~test, test)[1]])
            caught += list(unknown[stranger[test]])
            doubted += list(unknown[~stranger[test]])
        shares[name] = np.mean(caught), np.mean(doubted)
        print(
            "{:16} withheld: {:4.0%} of it unknown, {:.1%} of the known".format(name, *shares[name])
        )
    print("mean: {:.1%} and {:.1%}".format(*np.mean(list(shares.values()), axis=0)))
    print("worst type:", min(shares, key=lambda name: shares[name][0]))


if __name__ == "__main__":
    main()
