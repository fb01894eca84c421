"""The command line. Each module in a `commands` package is one command, named after it.

A command imports what is heavy inside its function, so that the others start fast.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

import typer


def build_app(*packages: ModuleType) -> typer.Typer:
    app = typer.Typer(
        help="Checks an LLM's clinical answer against its sources, before anyone reads it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # a pretty traceback would print keys and clinical text
    )
    app.callback()(lambda: None)
    for package in packages:
        for module in pkgutil.iter_modules(package.__path__):
            app.command(module.name)(import_module(f"{package.__name__}.{module.name}").command)
    return app
