import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yesbox.errors import InvalidInput
from yesbox.v1.catalog_pb2 import AddImagesRequest
from yesbox.v1.resources_pb2 import FileChunk
from yesbox_services.runtime import paging
from yesbox_services.runtime.chunks import receive_files


def piece(data, last=False, name=""):
    return AddImagesRequest(chunk=FileChunk(name=name, data=data, last=last))


@given(st.lists(st.lists(st.binary(max_size=6), min_size=1, max_size=4), max_size=5))
def test_each_file_comes_out_whole_or_refused_however_it_was_cut(files):
    stream = [
        piece(data, last=n == len(pieces) - 1, name="" if n else f"file{number}")
        for number, pieces in enumerate(files)
        for n, data in enumerate(pieces)
    ]
    received = [(f.name, None if f.refusal else f.data) for f in receive_files(stream, 8)]
    wholes = map(b"".join, files)
    assert received == [(f"file{n}", d if len(d) <= 8 else None) for n, d in enumerate(wholes)]


def test_a_large_file_is_refused_before_its_end():
    endless = itertools.repeat(piece(b"x" * 500_000))
    assert next(receive_files(endless, 2_000_000)).refusal == "larger than the limit of 2 MB"


def test_a_stream_that_ends_inside_a_file_is_an_error():
    with pytest.raises(InvalidInput, match=r"middle of a\.jpg"):
        list(receive_files([piece(b"x", name="a.jpg")], 8))


@given(st.integers(-(2**62), 2**62), st.text())
def test_a_token_gives_back_its_values(number, text):
    assert paging.decode_token(paging.encode_token(number, text), 0, "") == (number, text)


@pytest.mark.parametrize(
    "token", ["junk", "é", "NQ==", *(paging.encode_token(*v) for v in (["a"], [1, 2], [2**70]))]
)
def test_a_foreign_token_is_refused(token):
    with pytest.raises(InvalidInput, match="page token"):
        paging.decode_token(token, 0)
