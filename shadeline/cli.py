"""The `shadeline` command."""

import io
import sys
from importlib import import_module

import typer

from edge.core.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from shadeline.commands.groups import app
from shadeline.technician import follow_caller

# In the order of the help page. Importing one adds its commands.
COMMAND_MODULES = (
    "line", "commission", "calibrate", "fabric", "stone", "surface", "recipe", "inspect",
    "bundles", "product", "operator", "evidence", "upkeep", "reproduce",
)  # fmt: skip
EXTRAS = {
    **dict.fromkeys(("torch", "torchvision", "timm", "onnx"), "train"),
    "pycuda": "gpu",
    "gi": "genicam",
    "uv": "installer",
}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    for name in COMMAND_MODULES:
        import_module(f"shadeline.commands.{name}")
    follow_caller()
    try:
        sys.exit(app(prog_name="shadeline", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
        if "\nOptions:" in message:  # A group with no command shows its help.
            typer.echo(message, err=True)
            sys.exit(2)
        _fail(f"{message.rstrip('.')}; see --help")
    except typer.Abort:
        sys.exit(1)
    except (InputError, OSError) as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        extra = EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        _fail(f"this needs the {extra} extra; in the checkout, run: pip install '.[{extra}]'")
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        _fail(OUT_OF_MEMORY)


def _fail(message: str) -> None:
    typer.echo(f"shadeline: {' '.join(message.split())}", err=True)
    sys.exit(2)
