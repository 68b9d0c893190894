"""`gumline export`."""


def export() -> None:
    raise NotImplementedError
