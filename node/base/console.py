"""Plain output for a person at a terminal."""

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """File names and reasons are users' text, so nothing in them is markup."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=stderr)
