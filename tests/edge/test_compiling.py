import os
import subprocess
import sys

KERNEL = """
from edge.core.compiling import compiled
@compiled
def twice(x): return 2 * x
print(twice(21), sum(twice.stats.cache_hits.values()))
"""


def test_a_cache_that_a_power_cut_has_torn_is_made_again(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run():
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, tmp_path / "kernel.py"], env=environment)

    assert (run(), run()) == (b"42 0\n", b"42 1\n")
    for ending, size in (("nbi", 0), ("nbc", 4096)):
        os.truncate(next(tmp_path.rglob(f"*.{ending}")), size)
        assert run() == b"42 0\n"
