"""`gumline backup`, `restore` and `audit`."""


def backup() -> None:
    raise NotImplementedError


def restore() -> None:
    raise NotImplementedError


def audit() -> None:
    raise NotImplementedError
