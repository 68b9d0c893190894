"""Damaged instances and site files, at random and seeded: a clear error, and no crash or hang."""

import re
import struct
import zlib
from functools import cache
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from dicom_io.elements import assign
from dicom_io.errors import InputError
from dicom_io.instances.wrapping import wrap
from dicom_io.reading import files
from node.config.profiles import DEFAULT_PROFILE
from node.config.site_file import load_config
from node.demo.samples import SUBJECT
from node.results.record import NoResult
from node.results.scan import process_scan
from node.store.tables import Input, InputState
from tests.support import datasets as forms
from tests.support.network import lone_clinic, pacs_at

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # pydicom's, at each damaged value

ROOT = Path(__file__).parents[2]
SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGBaseline8Bit,
]
TELLING_BYTES = [
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"SQ",
    b"UN",
    b"\\",
    b"\xfe\xff\x00\xe0",
]
TOML_VALUES = [
    '""',
    "-1",
    "1e999",
    "nan",
    "true",
    "[]",
    "{}",
    "[[1]]",
    '"\\u0000"',
    '"~nobody/x"',
    "1979-05-27",
]
TOML_VALUES += ["9" * 5000, "[" * 2000, '"http://["', '"postgresql://h:x/d"', '{ env = "\\u0000" }']


def encoded(dataset):
    return forms.save(dataset, BytesIO()).getvalue()


@cache
def sound_instance(is_photo, syntax):
    image = forms.colour_bars() if is_photo else forms.noise_volume(shape=(3, 16, 16))
    fixed = {
        f"{level}InstanceUID": f"1.2.{number}" for number, level in enumerate(("Study", "Series", "SOP"))
    }
    return encoded(forms.in_syntax(assign(wrap(image, SUBJECT), **fixed), syntax))


@st.composite
def damaged(draw, content, pieces):
    """Bytes are overwritten, inserted or cut off, mostly near the start, where the structure is."""
    content, random = bytearray(content), draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, min(len(content), random.choice([1500, 10**6])))
        piece = random.choice([*pieces, *(random.randbytes(count) for count in (1, 1, 1, 2, 4))])
        content[at : at + random.choice([len(piece)] * 8 + [0, 10**6])] = piece
    return bytes(content)


def is_clear(reason):
    return reason.endswith(".") and "\n" not in reason


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    rules = {"never": [{"tags": {"Modality": "MR"}}]}
    with lone_clinic(tmp_path_factory.mktemp("damage"), destinations=[pacs_at(104, **rules)]) as clinic:
        yield clinic


@settings(max_examples=40)
@given(
    st.builds(sound_instance, st.booleans(), st.sampled_from(SYNTAXES)).flatmap(
        lambda each: damaged(each, TELLING_BYTES)
    )
)
def test_a_damaged_instance_is_admitted_and_gets_a_reason(node, tmp_path_factory, content):
    """The workers are in this process, so any other error than InputError fails the test."""
    folder = tmp_path_factory.mktemp("instance")
    for path in (folder / "in.dcm", node.files.incoming / "new"):
        path.write_bytes(content)
    try:
        files.read_study_uid(folder / "in.dcm")
    except InputError as error:
        assert is_clear(str(error))  # noqa: PT017
    node.receive_file(node.files.incoming / "new", folder.name)
    node.admit()
    assert node.rows(Input, Input.state == InputState.RECEIVED) == []

    result = process_scan([folder / "in.dcm"], DEFAULT_PROFILE, folder / "out").result
    assert is_clear(result.reason)  # neither image shows teeth
    assert isinstance(result, NoResult) or all(each.value is None for each in result.measurements)


@st.composite
def damaged_site_files(draw):
    text = draw(
        st.sampled_from([ROOT / "node/config/gumline.toml", *sorted(ROOT.glob("config/*.toml"))])
    ).read_text()
    if draw(st.booleans()):
        return draw(damaged(text.encode(), [b'"', b"[", b"]]", b"=", b"\n", b"\\", b".", b"{"]))
    value = draw(st.sampled_from(list(re.finditer(r"^\w[\w.]* = (.*)", text, re.MULTILINE))))
    return (text[: value.start(1)] + draw(st.sampled_from(TOML_VALUES)) + text[value.end(1) :]).encode()


@settings(max_examples=150)
@given(damaged_site_files())
def test_a_damaged_site_file_loads_or_gets_one_line(node, content):
    (path := node.folder / "site.toml").write_bytes(content)
    try:
        load_config(path)
    except InputError as error:
        assert is_clear(str(error))  # noqa: PT017
        assert str(error).startswith(str(path))  # noqa: PT017


def nested(depth, *, has_lengths):
    content = b""
    for _ in range(depth):
        if has_lengths:
            content = (
                struct.pack("<HHLHHL", 0x40, 0xA730, len(content) + 8, 0xFFFE, 0xE000, len(content)) + content
            )
        else:
            opening = struct.pack("<HHlHHl", 0x40, 0xA730, -1, 0xFFFE, 0xE000, -1)
            content = opening + content + struct.pack("<HHLHHL", 0xFFFE, 0xE00D, 0, 0xFFFE, 0xE0DD, 0)
    return content


@pytest.mark.parametrize("has_lengths", [True, False])
def test_nesting_has_a_limit(tmp_path, has_lengths):
    def read(depth):
        content = sound_instance(False, uid.ImplicitVRLittleEndian) + nested(depth, has_lengths=has_lengths)
        (tmp_path / "a.dcm").write_bytes(content)
        return files.read_dataset(tmp_path / "a.dcm")

    assert "ContentSequence" in read(32)
    for depth in (33, 3000):
        with pytest.raises(InputError, match="deeper than the limit of 32"):
            read(depth)


def test_a_deflate_bomb_is_refused_before_it_is_held_in_memory(tmp_path, monkeypatch):
    sound = sound_instance(False, uid.DeflatedExplicitVRLittleEndian)
    packer, meta_bytes = (
        zlib.compressobj(wbits=-zlib.MAX_WBITS),
        144 + struct.unpack_from("<L", sound, 140)[0],
    )
    megabyte = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    (tmp_path / "a.dcm").write_bytes(sound[:meta_bytes] + megabyte * 3000)
    monkeypatch.setattr(files, "MAX_DECODED_BYTES", 2**24)
    monkeypatch.setattr(files, "dcmread", None)
    with pytest.raises(InputError, match="over the limit"):
        files.read_dataset(tmp_path / "a.dcm")


def test_an_unknown_character_set_or_a_malformed_item_sets_aside_nothing_else(tmp_path):
    with lone_clinic(tmp_path) as clinic:
        odd_set = encoded(forms.not_ours(id="A")).replace(b"ISO_IR 192", b"ISO_IR 999")
        bad_item = (
            encoded(forms.not_ours(id="B")) + struct.pack("<HH2sxxl", 0x40, 0xA730, b"SQ", -1) + b"item"
        )
        assert b"ISO_IR 999" in odd_set
        for number, content in enumerate((odd_set, bad_item, encoded(forms.not_ours(id="C")))):
            (clinic.files.incoming / "new").write_bytes(content)
            clinic.receive_file(clinic.files.incoming / "new", f"1.{number}")
        assert clinic.finish().results == {"skipped": 2, "error": 1}
