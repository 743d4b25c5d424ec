import shutil
import sqlite3

import cv2
import mcap.writer
import numpy as np
import pytest
from PIL import Image
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from support import camera_info

from usv_obstacle_detection.errors import InputError
from usv_obstacle_detection.messages import build
from usv_obstacle_detection.messages.typestore import serialise, typestore
from usv_obstacle_detection.recordings.bag_writer import BagWriter
from usv_obstacle_detection.recordings.sources import open_recording


def shades(path, **options):
    return [int(frame.read()[0, 0, 0]) for frame in open_recording(path, **options).frames]


def bag(folder, values=range(3), storage="SQLITE3", compression=None, topics=("/cam/image",)):
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        for offset, topic in enumerate(topics):
            connection = writer.add_connection(
                topic, "sensor_msgs/msg/Image", typestore=typestore()
            )
            for value in values:
                pixels = np.full((40, 60, 3), value + 100 * offset, np.uint8)
                writer.write(
                    connection, value + 1, serialise(build.image(build.header(value, "c"), pixels))
                )
    return folder


def storage_of(folder):
    return next(path for path in folder.iterdir() if path.name != "metadata.yaml")


@pytest.mark.parametrize("form", ["folder", "bare file", "no metadata", "empty metadata"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_every_form_of_ros_2_bag(tmp_path, storage, compression, form):
    folder = bag(tmp_path / "bag", storage=storage, compression=compression).rename(
        tmp_path / "første #1 ?"
    )
    if form == "no metadata":
        (folder / "metadata.yaml").unlink()
    if form == "empty metadata":
        (folder / "metadata.yaml").write_text("")
    assert shades(storage_of(folder) if form == "bare file" else folder) == [0, 1, 2]


def test_split_bags_play_in_order_up_to_a_part_that_was_cut_off(tmp_path):
    (folder := tmp_path / "split").mkdir()
    for part in range(12):
        storage_of(bag(tmp_path / str(part), [part], "MCAP")).rename(folder / f"trip_{part}.mcap")
    assert shades(folder) == list(range(12))
    (last := folder / "trip_11.mcap").write_bytes(last.read_bytes()[:3000])
    frames = open_recording(folder).frames
    assert [next(frames).stamp for _ in range(11)] == list(range(11))
    with pytest.raises(InputError, match=r"cut off.*mcap recover .*trip_11"):
        next(frames)


def test_types_spelled_without_msg(tmp_path):
    with sqlite3.connect(storage_of(folder := bag(tmp_path / "bag"))) as database:
        database.execute("UPDATE topics SET type = 'sensor_msgs/Image'")
    assert shades(folder) == [0, 1, 2]


def test_a_cut_off_database_names_the_repair(tmp_path):
    file = storage_of(bag(tmp_path / "bag", range(20)))
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"sqlite3 .* \.recover"):
        shades(file)
    file.write_bytes(whole)
    file.with_name(file.name + "-wal").write_bytes(b"messages")
    with pytest.raises(InputError, match="wal_checkpoint"):
        shades(file)


def test_several_cameras_are_listed(tmp_path):
    folder = bag(tmp_path / "bag", topics=("/left/image", "/right/image"))
    with pytest.raises(InputError, match=r"--topic:\n  /left/image\n  /right/image"):
        shades(folder)
    assert shades(folder, topic="right/image") == [100, 101, 102]


def test_real_ros_1_bags(data, tmp_path):
    topic = "/spot/camera/hand_color/image"
    raw = next(open_recording(data / "bags/cras_raw.bag", topic).frames).read()
    jpeg = next(
        open_recording(data / "bags/cras_compressed.bag", f"{topic}/compressed").frames
    ).read()
    assert raw.shape == (480, 640, 3) and np.abs(raw.astype(int) - jpeg).mean() < 6
    assert len(shades(data / "bags/roboto_tiny.bag", topic="/dvs/image_raw")) == 4
    with pytest.raises(InputError, match=r"/spot/depth/frontleft/image: .*depth"):
        shades(data / "bags/cras_raw.bag", topic="/spot/depth/frontleft/image")
    (cut := tmp_path / "a.bag.active").write_bytes(
        (data / "bags/cras_raw.bag").read_bytes()[: 10**6]
    )
    with pytest.raises(InputError, match="rosbag reindex"):
        shades(cut)


def test_folders_as_people_keep_them(tmp_path):
    for value, name in enumerate(["båt 2.PNG", "Båt 10.png", "båt 10.bmp"]):
        cv2.imwrite(str(tmp_path / f"x{name[-4:]}"), np.full((8, 8, 3), value, np.uint8))
        shutil.move(tmp_path / f"x{name[-4:]}", tmp_path / name)
    for stray in ("notes.txt", "._båt 2.PNG", "Thumbs.db"):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "more.png").mkdir()
    assert [frame.name for frame in open_recording(tmp_path).frames] == [
        "båt 2",
        "båt 10.bmp",
        "Båt 10.png",
    ]


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / "a.JPG", exif=exif)
    assert next(open_recording(tmp_path / "a.JPG").frames).read().shape == (40, 20, 3)


@pytest.mark.parametrize("profile", ["ros2", "ros1", ""])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"use_chunking": False},
        {"index_types": mcap.writer.IndexType.NONE},
        {"index_types": mcap.writer.IndexType.CHUNK},
        {"use_statistics": False},
        {"repeat_channels": False, "repeat_schemas": False},
    ],
)
def test_any_valid_mcap_is_read_in_order_of_time(tmp_path, profile, layout):
    with (tmp_path / "a.mcap").open("wb") as file:
        (writer := mcap.writer.Writer(file, chunk_size=100, **layout)).start(profile)
        ros1 = profile == "ros1"
        schema = writer.register_schema(
            "sensor_msgs/Image" if ros1 else "sensor_msgs/msg/Image",
            "ros1msg" if ros1 else "ros2msg",
            b"",
        )
        channel = writer.register_channel("/image", "ros1" if ros1 else "cdr", schema)
        for value in (2, 0, 1):
            data = serialise(
                build.image(build.header(value, "c"), np.full((4, 6, 3), value, np.uint8))
            )
            writer.add_message(
                channel,
                value,
                bytes(typestore().cdr_to_ros1(data, "sensor_msgs/msg/Image")) if ros1 else data,
                value,
            )
        writer.finish()
    assert shades(tmp_path / "a.mcap") == [0, 1, 2]


def test_the_realsense_layout_and_an_imu_that_is_turned_off(tmp_path, frame):
    writer, head = BagWriter(tmp_path / "bag"), build.header(1, "c")
    for stream, width in (("sensor_0/Depth_0", 640), ("sensor_1/Color_0", 512)):
        writer.write(f"/device_0/{stream}/info/camera_info", 1, camera_info(head, width, 288))
        writer.write(f"/device_0/{stream}/image/data", 3, build.image(head, frame))
    writer.write("/imu", 2, build.imu(head, (0, 0, 0, 1)))
    writer.close()
    (with_imu,), (without,) = (
        open_recording(tmp_path / "bag", imu_topic=name).frames for name in (None, "none")
    )
    assert with_imu.camera_info.width == 512 and (len(with_imu.sensors), len(without.sensors)) == (
        1,
        0,
    )
