"""The command and its groups, which the other modules add to."""

import typer

app = typer.Typer(
    help="A conveyor inspection station for fabric shade and stone.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
train = typer.Typer(help="Train a model.", no_args_is_help=True)
app.add_typer(train, name="train")
