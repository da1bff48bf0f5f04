"""What the manual tells a user to type."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def commands(name):
    """The arguments of each `$ shadeline` line. Globs are expanded as each line's turn comes."""
    shown = re.findall(r"^\$ shadeline (.+)$", page(name), re.M)
    assert shown, f"{name} shows no command"
    for line in shown:
        yield [next(Path().glob(word)) if "*" in word else word for word in shlex.split(line)]


def follow(name, cli):
    """Run a page's commands in the working folder; each must succeed."""
    results = []
    for arguments in commands(name):
        results.append(cli(*arguments))
        assert results[-1].code == 0, (arguments, results[-1].out, results[-1].err)
    return results


def python_examples(name):
    return re.findall(r"```python\n(.+?)```", page(name), re.S)
