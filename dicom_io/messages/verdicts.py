"""What Storage Commitment says of an instance. It loads no DICOM library, for `gumline status`."""

from enum import IntEnum


class Verdict(IntEnum):
    """But for the first, a Failure Reason (PS3.3 C.14.1.1)."""

    COMMITTED = 0x0000
    PROCESSING_FAILURE = 0x0110
    NO_SUCH_INSTANCE = 0x0112
    CLASS_CONFLICT = 0x0119
    CLASS_NOT_SUPPORTED = 0x0122
    DUPLICATE_TRANSACTION = 0x0131
