import pickle
import subprocess
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LIMIT

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.decoding import ENCODINGS, FrameDecoder

BAYER = [f"bayer_{order}{bits}" for order in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
COLOUR = [f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
COLOUR += [*BAYER, "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "8UC3"]


def encoded(bgr, encoding):
    """The rows of samples that a camera would send."""
    height, width = bgr.shape[:2]
    planes = dict(
        zip("bgra", [*cv2.split(bgr), np.full((height, width), 255, np.uint8)], strict=True)
    )
    luma, u, v = np.split(
        cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420).ravel(), [bgr.size // 3, bgr.size * 5 // 12]
    )
    luma, name = luma.reshape(height, width), encoding.rstrip("816")
    if encoding.startswith("nv"):
        return np.vstack(
            [luma, np.column_stack([u, v][:: 1 if encoding == "nv12" else -1]).reshape(-1, width)]
        )
    if "yu" in encoding or encoding == "uyvy":
        chroma = np.column_stack([u, v]).reshape(-1, width).repeat(2, axis=0)
        return np.dstack(
            [chroma, luma] if encoding in ("yuv422", "uyvy") else [luma, chroma]
        ).reshape(height, -1)
    if name.startswith("bayer"):
        rows = np.empty((height, width), np.uint8)
        for (y, x), colour in zip(np.ndindex(2, 2), name[6:], strict=True):
            rows[y::2, x::2] = planes[colour][y::2, x::2]
    else:
        rows = np.dstack([planes[c] for c in {"mono": "g", "8UC3": "bgr"}.get(name, name)]).reshape(
            height, -1
        )
    return rows.astype(np.uint16) * 257 if encoding.endswith("16") else rows


def raw(bgr, encoding, big_endian=False, padding=0, shift=0):
    rows = encoded(bgr, encoding) >> shift
    rows = rows.astype(rows.dtype.newbyteorder(">" if big_endian else "<")).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    shape = {"height": len(bgr), "width": bgr.shape[1], "step": rows.shape[1]}
    return SimpleNamespace(
        encoding=encoding, is_bigendian=int(big_endian), data=rows.tobytes(), **shape
    )


def packed(pixels, form, suffix=".png"):
    return SimpleNamespace(format=form, data=cv2.imencode(suffix, pixels)[1].tobytes())


def distance(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(("big_endian", "padding"), [(False, 0), (True, 0), (False, 7), (True, 12)])
@pytest.mark.parametrize("encoding", COLOUR)
def test_every_colour_encoding_gives_the_picture(frame, encoding, big_endian, padding):
    assert distance(FrameDecoder()(raw(frame, encoding, big_endian, padding)), frame) < 2


def test_one_real_frame_gives_the_same_scene_in_every_colour_encoding(data, detector):
    bgr = cv2.imread(str(sorted((data / "labelled/val/unseen_lake/images").iterdir())[18]))
    expected = detector(bgr)
    for encoding in COLOUR:
        assert (
            detector(FrameDecoder()(raw(bgr, encoding))).water_mask == expected.water_mask
        ).mean() > 0.995


@pytest.mark.parametrize("bits", [10, 12])
def test_few_bits_in_sixteen_get_a_hint_and_a_parameter(frame, bits):
    message = raw(frame, "mono16", shift=16 - bits)
    plain = FrameDecoder()
    told = FrameDecoder(bits)
    plain(message)
    assert plain.hint.endswith(f"try {bits}")
    assert distance(told(message), frame[..., 1:2]) < 1 and not told.hint


def test_every_compressed_format_gives_the_picture(frame):
    cases = [
        packed(frame, form, ".jpg") for form in ("jpeg", "JPG", "", "rgb8; jpeg compressed bgr8")
    ]
    cases += [
        packed(frame, f"{e}; png compressed bgr8")
        for e in ("bgr8", "rgb8", "rgba8", "yuv422", "bayer_rggb8")
    ]
    cases += [
        packed(frame[..., ::-1], form)
        for form in ("rgb8; png compressed rgb8", "rgb8; png compressed ")
    ]
    cases += [
        packed(frame.astype(np.uint16) * 257, "rgb16; png compressed bgr16"),
        packed(frame, "tiff", ".tiff"),
    ]
    cases += [packed(cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA), "bgra8; png compressed bgra8")]
    cases += [
        packed(encoded(frame, e), f"{e}; png compressed {tail}") for e in BAYER for tail in ("", e)
    ]
    for message in cases:
        assert distance(FrameDecoder()(message), frame) < 2, message.format
    assert (
        distance(FrameDecoder()(packed(frame[..., 1], "mono8; png compressed ")), frame[..., 1:2])
        == 0
    )


def test_bad_frames_name_their_cause(frame):
    good, jpeg = vars(raw(frame, "bgr8")), packed(frame, "jpeg", ".jpg").data
    cases = [
        ("depth", good | {"encoding": "32FC1"}),
        ("depth", {"format": "16UC1; compressedDepth png", "data": jpeg}),
        ("video", {"format": "h264", "data": b"1234"}),
        ("not supported", good | {"encoding": "cmyk"}),
        ("empty", good | {"width": 0}),
        ("empty", {"format": "jpeg", "data": b""}),
        ("truncated", good | {"data": good["data"][:-1]}),
        ("truncated", good | {"step": 5}),
        ("truncated", {"format": "jpeg", "data": jpeg[: len(jpeg) // 2]}),
        ("truncated", {"format": "png", "data": packed(frame, "").data[:5000]}),
        ("over the limit", good | {"width": 10**5, "height": 10**5}),
        ("over the limit", vars(packed(np.zeros((9000, 9000), np.uint8), "png"))),
    ]
    for words, fields in cases:
        with pytest.raises(InputError, match=words):
            FrameDecoder()(SimpleNamespace(**fields))


@given(
    st.sampled_from(sorted(ENCODINGS)),
    *[st.integers(0, 9)] * 2,
    st.integers(0, 80),
    st.binary(max_size=800),
)
def test_any_message_gives_a_frame_or_a_clear_error(encoding, width, height, step, data):
    message = SimpleNamespace(
        encoding=encoding, width=width, height=height, step=step, data=data, is_bigendian=0
    )
    try:
        assert FrameDecoder()(message).shape == (height, width, 3)
    except InputError as error:
        assert "frame" in str(error)


def test_we_decode_as_cv_bridge_does_and_it_reads_what_we_publish(frame, detector):
    if subprocess.run(
        ["sh", "-c", "/usr/bin/python3 -c 'import cv_bridge'"], capture_output=True, timeout=LIMIT
    ).returncode:
        pytest.skip("needs the system's python3-cv-bridge")
    sent = [raw(frame, e, big) for e in [*COLOUR, "mono8", "mono16"] for big in (False, True)]
    mask = build.water_mask(None, scene := detector(frame)).fields
    jobs = [(vars(message), "bgr8") for message in sent]
    jobs.append((mask | {"data": mask["data"].tobytes(), "is_bigendian": 0}, "mono8"))
    script = Path(__file__).with_name("cv_bridge_oracle.py")
    output = subprocess.run(
        ["/usr/bin/python3", "-I", script],
        input=pickle.dumps(jobs),
        capture_output=True,
        check=True,
        timeout=LIMIT,
    )
    theirs = [
        r and np.frombuffer(r[1], np.uint8).reshape(r[0]) for r in pickle.loads(output.stdout)
    ]
    assert np.array_equal(theirs.pop(), scene.water_mask * 255)
    compared = [
        (message, pixels)
        for message, pixels in zip(sent, theirs, strict=True)
        if pixels is not None
    ]
    assert len(compared) >= 36
    for message, pixels in compared:
        assert np.abs(FrameDecoder()(message).astype(int) - pixels).max() <= 1, message.encoding


def test_a_bayer_jpeg_that_was_made_grey_is_not_demosaiced_again(frame):
    grey = frame[..., 1].copy()
    grey[::2, ::2] = 0  # a mosaic would turn this into a colour
    bgr = FrameDecoder()(packed(grey, "bayer_rggb8; jpeg compressed mono8", ".jpg"))
    assert (bgr[..., 0] == bgr[..., 2]).all()
