"""Cut a large P-DATA-TF PDU into as many as a peer needs (PS3.8 9.3.5, E.2)."""

import struct

P_DATA_TYPE = 0x04

_HEAD = struct.Struct(">BxIIBB")  # type, PDU length, item length, context, control
_ITEM_HEAD_BYTES = 6
_IS_LAST = 0b10


def cut_pdu(pdu: bytes, most_bytes: int) -> bytes:
    """`pdu` holds one fragment, as pynetdicom's do. `most_bytes` is the peer's Maximum Length."""
    _, length, _, context, control = _HEAD.unpack_from(pdu)
    if length <= most_bytes:
        return pdu
    data, step = memoryview(pdu)[_HEAD.size :], max(2, (most_bytes - _ITEM_HEAD_BYTES) // 2 * 2)
    pieces: list[bytes | memoryview] = []
    for start in range(0, len(data), step):
        piece = data[start : start + step]
        flags = control if start + step >= len(data) else control & ~_IS_LAST
        pieces += (
            _HEAD.pack(P_DATA_TYPE, len(piece) + _ITEM_HEAD_BYTES, len(piece) + 2, context, flags),
            piece,
        )
    return b"".join(pieces)
