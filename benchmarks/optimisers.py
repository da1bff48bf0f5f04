"""Our optimisers against mealpy's on standard test functions: 20 seeds, equal budgets.

mealpy pins an old numpy, so keep it out of the environment:

    pip install --no-deps --target .tools/mealpy mealpy==3.0.3 pandas
    PYTHONPATH=.tools/mealpy python -m benchmarks.optimisers
"""

import time

import numpy as np
from mealpy import GA, GWO, HGS, HHO, PSO, SCA, WOA, BinaryVar, FloatVar
from scipy.stats import mannwhitneyu

from training.optimisers.search import METHODS, minimise

DIMENSIONS, POPULATION, ITERATIONS, SEEDS = 10, 30, 50, range(20)
PEERS = {
    "gwo": [GWO.OriginalGWO],
    "hgs": [HGS.OriginalHGS],
    "hho": [HHO.OriginalHHO],
    "sca": [SCA.OriginalSCA],
    "woa": [WOA.OriginalWOA],
    "pso": [PSO.OriginalPSO],
    "ga": [GA.BaseGA],
    "gwo-hgs": [GWO.OriginalGWO, HGS.OriginalHGS],
    "binary-ga": [GA.BaseGA],
}


def sphere(x):
    return (x**2).sum(-1)


def rosenbrock(x):
    return (100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (x[..., :-1] - 1) ** 2).sum(-1)


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(-1)


def ackley(x):
    bowl = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(-1)))
    return 20 + np.e - bowl - np.exp(np.cos(2 * np.pi * x).mean(-1))


def zeros_counted(x):
    return (1 - x).sum(-1)


def domain_walls(x):
    return (x[..., 1:] != x[..., :-1]).sum(-1)


def problems(method):
    """Name, function and bounds. Several rules drift to the origin, so each is also shifted."""
    if method == "binary-ga":
        for function in (zeros_counted, domain_walls):
            yield function.__name__, function, np.zeros(100), np.ones(100)
        return
    for function, reach in ((sphere, 100), (rosenbrock, 30), (rastrigin, 5.12), (ackley, 32)):
        upper = np.full(DIMENSIONS, float(reach))
        shift = np.random.default_rng(0).uniform(-0.6, 0.6, DIMENSIONS) * reach
        yield function.__name__, function, -upper, upper
        yield f"shifted {function.__name__}", lambda x, f=function, s=shift: f(x - s), -upper, upper


def mealpy_search(method, function, lower, upper, population, iterations, seed):
    """The best position, its value, and how many evaluations mealpy spent."""
    spent, start = 0, None

    def counted(position):
        nonlocal spent
        spent += 1
        return float(function(position))

    bounds = BinaryVar(len(lower)) if method == "binary-ga" else FloatVar(lower, upper)
    problem = {"obj_func": counted, "bounds": bounds, "minmax": "min", "log_to": None}
    for stage in PEERS[method]:
        peer = stage(epoch=iterations, pop_size=population)
        best = peer.solve(problem, seed=seed, starting_solutions=start)
        start = [agent.solution for agent in peer.pop]
    return best.solution, best.target.fitness, spent


def compare(method, function, lower, upper, seconds):
    ours, theirs = [], []
    for seed in SEEDS:
        began = time.process_time()
        _, value, spent = mealpy_search(
            method, function, lower, upper, POPULATION, ITERATIONS, seed
        )
        between = time.process_time()
        # mealpy's HHO evaluates a diving hawk three times; the budget is what it spent.
        iterations = (spent // POPULATION - 1) // len(METHODS[method])
        best = minimise(
            function, lower, upper, method=method, population=POPULATION, iterations=iterations,
            seed=seed,
        )  # fmt: skip
        assert best.evaluations <= spent
        seconds += (time.process_time() - between, between - began)
        ours.append(best.value)
        theirs.append(value)
    return ours, theirs


def main():
    print(
        f"{'method':10}{'function':20}{'median':>10}{'mealpy':>10}{'p worse':>10}{'p better':>10}"
    )
    worse, better, seconds = [], [], np.zeros(2)
    for method in PEERS:
        for name, function, lower, upper in problems(method):
            ours, theirs = compare(method, function, lower, upper, seconds)
            worse.append(mannwhitneyu(ours, theirs, alternative="greater").pvalue)
            better.append(mannwhitneyu(ours, theirs, alternative="less").pvalue)
            figures = (np.median(ours), np.median(theirs), worse[-1], better[-1])
            print(f"{method:10}{name:20}" + "".join(f"{figure:10.2g}" for figure in figures))
    print(
        f"Of {len(worse)} comparisons at p < 0.05, uncorrected: {sum(np.less(worse, 0.05))} worse, "
        f"{sum(np.less(better, 0.05))} better. CPU: {seconds[0]:.1f} s against {seconds[1]:.1f} s."
    )


if __name__ == "__main__":
    main()
