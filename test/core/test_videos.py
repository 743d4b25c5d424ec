import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.recordings.sources import open_recording

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:16, :16] = 255


def write_video(path, millis=(0, 100), picture=PICTURE, pixel_shape=1, codec="mpeg4"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10)
        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        stream.codec_context.time_base = Fraction(1, 10)
        for time in millis:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            frame.pts = time // 100
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def first_picture(path):
    return next(open_recording(path).frames).read()


@pytest.mark.parametrize(
    ("turns", "matrix"), [(1, (0, 1, -1, 0)), (2, (-1, 0, 0, -1)), (3, (0, -1, 1, 0))]
)
def test_the_rotation_tag_is_followed(tmp_path, turns, matrix):
    data = bytearray(
        (path := write_video(tmp_path / "a.mp4", picture=np.rot90(PICTURE, turns))).read_bytes()
    )
    at, (a, b, c, d) = data.rindex(b"tkhd") + 44, (value << 16 for value in matrix)
    data[at : at + 36] = struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 1 << 30)
    path.write_bytes(data)
    assert np.abs(first_picture(path).astype(int) - PICTURE).mean() < 3


def test_stamps_follow_each_frames_own_time(tmp_path):
    stamps = [
        frame.stamp
        for frame in open_recording(write_video(tmp_path / "a.mkv", (0, 100, 900, 1000))).frames
    ]
    assert np.diff(stamps) / 1e6 == pytest.approx([100, 800, 100], abs=1)


def test_pixels_are_made_square(tmp_path):
    assert first_picture(write_video(tmp_path / "a.mp4", pixel_shape=2)).shape == (48, 128, 3)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, PICTURE.shape, np.uint8)
    whole = (
        path := write_video(tmp_path / name, range(0, 6000, 100), noise, codec="mjpeg")
    ).read_bytes()
    assert len(list(open_recording(path).frames)) == 60
    path.write_bytes(whole[: len(whole) // 2])
    frames = []
    with pytest.raises(InputError, match="cut off"):
        frames.extend(open_recording(path).frames)
    assert 20 < len(frames) < 32
