"""`gumline fetch`."""


def fetch() -> None:
    raise NotImplementedError
