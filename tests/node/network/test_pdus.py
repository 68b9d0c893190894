from hypothesis import given
from hypothesis import strategies as st
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.pdu_primitives import P_DATA

from node.network.pdus import cut_pdu


def fragments_in(stream):
    while stream:
        end = 6 + int.from_bytes(stream[2:6])
        (pdu := P_DATA_TF()).decode(stream[:end])
        (fragment,) = pdu.to_primitive().presentation_data_value_list
        yield pdu.pdu_length, *fragment
        stream = stream[end:]


@given(st.binary(min_size=1, max_size=300), st.integers(0, 3), st.integers(8, 120))
def test_the_pieces_fit_and_make_the_same_fragment(data, control, most_bytes):
    whole = P_DATA()
    whole.presentation_data_value_list.append((5, bytes([control]) + data))
    lengths, contexts, values = zip(
        *fragments_in(cut_pdu(P_DATA_TF(whole).encode(), most_bytes)), strict=True
    )
    assert (max(lengths) <= most_bytes, set(contexts)) == (True, {5})
    assert b"".join(each[1:] for each in values) == data
    assert [each[0] for each in values] == [control & 1] * (len(values) - 1) + [control]
