"""Why a reviewer's request cannot be met, beside `InputError`."""


class NotFoundError(Exception):
    pass


class StaleError(Exception):
    """What the reviewer saw is no longer what is stored."""
