"""Writing scans as bags. `write_bag(path, scan_messages(views))` is the usual case."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from bayes3d_ros.geometry.pose import invert, make_pose

STORE = get_typestore(Stores.ROS2_JAZZY)
START = 1_700_000_000.0
OPTICAL_FRAME = "camera_optical_frame"
TOOL_FROM_CAMERA = make_pose(Rotation.from_euler("xz", [-90, -90], degrees=True).as_matrix(), [0.03, 0.01, 0.08])


def message(kind, **fields):
    return STORE.types[kind.replace("/", "/msg/")](**fields)


def header(stamp, frame):
    sec, nanosec = divmod(round(stamp * 10**6) * 1000, 10**9)
    return message(
        "std_msgs/Header", stamp=message("builtin_interfaces/Time", sec=sec, nanosec=nanosec), frame_id=frame
    )


def image_message(image, stamp=START, frame=OPTICAL_FRAME, encoding=None, padding=0):
    rows = np.ascontiguousarray(image).view(np.uint8).reshape(len(image), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    return message(
        "sensor_msgs/Image",
        header=header(stamp, frame),
        height=image.shape[0],
        width=image.shape[1],
        encoding=encoding or ("bgr8" if image.ndim == 3 else "mono8"),
        is_bigendian=int(image.dtype.byteorder == ">"),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def compressed_message(payload, label, stamp=START, frame=OPTICAL_FRAME):
    data = np.frombuffer(payload, np.uint8)
    return message("sensor_msgs/CompressedImage", header=header(stamp, frame), format=label, data=data)


def info_message(camera, stamp=START, frame=OPTICAL_FRAME, roi=(0, 0, 0, 0), **changes):
    window = dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    fields = {
        "header": header(stamp, frame),
        "height": camera.height,
        "width": camera.width,
        "distortion_model": camera.distortion_model,
        "d": camera.distortion,
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.c_[camera.matrix, np.zeros(3)].ravel(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": message("sensor_msgs/RegionOfInterest", do_rectify=False, **window),
    }
    return message("sensor_msgs/CameraInfo", **fields | changes)


def tf_message(stamp, parent, child, parent_from_child):
    turn = dict(zip("xyzw", Rotation.from_matrix(parent_from_child[:3, :3]).as_quat(), strict=True))
    shift = dict(zip("xyz", parent_from_child[:3, 3], strict=True))
    transform = message(
        "geometry_msgs/Transform",
        translation=message("geometry_msgs/Vector3", **shift),
        rotation=message("geometry_msgs/Quaternion", **turn),
    )
    stamped = message(
        "geometry_msgs/TransformStamped", header=header(stamp, parent), child_frame_id=child, transform=transform
    )
    return message("tf2_msgs/TFMessage", transforms=[stamped])


def arm_message(stamp, camera_from_world):
    """The transform from "world" to "tool" that puts the camera at a pose."""
    return tf_message(stamp, "world", "tool", invert(TOOL_FROM_CAMERA @ camera_from_world))


def mount_message():
    return tf_message(0, "tool", OPTICAL_FRAME, TOOL_FROM_CAMERA)


def scan_messages(views, start=START, tf_delay=0.0, tf_offsets=(-0.1, -0.05, 0.02, 0.1)):
    """A wrist camera's stop-and-go scan as (log time, topic, message), one image a second.

    The views' poses become the camera's in "world". TF is sent at `tf_offsets` round each image's stamp.
    """
    messages = [(start - 0.5, "/tf_static", mount_message())]
    for index, view in enumerate(views):
        stamp = start + index
        messages.append((stamp, "/camera/camera_info", info_message(view.camera, stamp)))
        messages.append((stamp, "/camera/image_raw", image_message(view.image, stamp)))
        messages += [
            (stamp + offset + tf_delay, "/tf", arm_message(stamp + offset, view.pose)) for offset in tf_offsets
        ]
    return sorted(messages, key=lambda entry: entry[0])


def write_bag(path, messages, storage="mcap", compression=None):
    """Storage is "mcap", "sqlite3" or "ros1". Compression is "file", "message" or "storage"; ROS 1's "lz4" or "bz2"."""
    if storage == "ros1":
        writer, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        writer, store = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()]), STORE
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for log_time, topic, content in messages:
            kind = content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = STORE.serialize_cdr(content, kind)
            writer.write(
                connections[topic], round(log_time * 1e9), STORE.cdr_to_ros1(data, kind) if storage == "ros1" else data
            )
    return path
