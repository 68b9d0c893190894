"""Why a request cannot be met, beside `InputError`."""


class NotFoundError(Exception):
    pass


class StaleError(Exception):
    """What a reviewer or a job saw is no longer what is stored."""
