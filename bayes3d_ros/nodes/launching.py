"""The parts that the launch files are made of. Each node parameter is a launch argument of the same name."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from bayes3d_ros.errors import InputError
from bayes3d_ros.nodes.parameter_file import parameter_file_text
from bayes3d_ros.nodes.settings import LearningSettings, RecognitionSettings, words

Arguments = Mapping[str, str]

_SETTINGS = {"learning": LearningSettings, "recognition": RecognitionSettings}
_COMMON = {
    "image": ("/camera/image_raw", "The image topic, or several with commas between them."),
    "camera_info": ("", "The CameraInfo topic of each; by default the one beside it."),
    "namespace": ("", "The nodes' namespace. With several cameras, each image topic's own is added."),
    "params_file": ("", "A YAML file of parameters, over those in config/ and under launch arguments."),
    "use_sim_time": ("false", "Take the time from /clock."),
    "rviz": ("false", "Open RViz."),
}
_SWITCH_WORDS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class _Camera:
    namespace: str
    image: str
    info: str


def launch_description(
    nodes: list[str], actions: Callable[[Arguments], list[Any]], **extra: tuple[str | None, str]
) -> LaunchDescription:
    """Declare the arguments of `nodes` and the `extra` ones (default, description), then do RViz and `actions`."""
    described = {each.name: ("", each.metadata["description"]) for node in nodes for each in fields(_SETTINGS[node])}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in {**_COMMON, **extra, **described}.items()
    ]

    def expand(context: Any) -> list[Any]:
        # RViz first: if its package is missing, launch exits and leaves running whatever it has begun to start.
        return [*_rviz(context.launch_configurations), *actions(context.launch_configurations)]

    return LaunchDescription([*declarations, OpaqueFunction(function=expand)])


def switch(arguments: Arguments, name: str) -> bool:
    """A launch argument that is true or false."""
    if (text := arguments[name].lower()) not in _SWITCH_WORDS:
        raise InputError(f"{name}: {arguments[name]!r} is not true or false")
    return _SWITCH_WORDS[text]


def number(arguments: Arguments, name: str, kind: type = float) -> Any:
    """A launch argument that is a `float` or an `int`."""
    try:
        return kind(arguments[name])
    except ValueError:
        raise InputError(f"{name}: {arguments[name]!r} is not a {'whole ' * (kind is int)}number") from None


def learning_node(arguments: Arguments, **options: Any) -> Node:
    """The learning node, on the first camera. Naming the object starts its scan."""
    autostart = arguments["autostart"] or ("true" if arguments["object_name"] else "")
    return _node("learning", {**arguments, "autostart": autostart}, _cameras(arguments)[0], **options)


def recognition_nodes(arguments: Arguments, **options: Any) -> list[Node]:
    """One recognition node per camera."""
    return [_node("recognition", arguments, camera, **options) for camera in _cameras(arguments)]


def namespaces(arguments: Arguments) -> list[str]:
    """Where the recognition nodes are. The learning node is in the first."""
    return [camera.namespace for camera in _cameras(arguments)]


def _cameras(arguments: Arguments) -> list[_Camera]:
    images = [image.removesuffix("/compressed") for image in words(arguments["image"])]
    folders = [posixpath.dirname(image) for image in images]
    infos = words(arguments["camera_info"]) or [posixpath.join(folder, "camera_info") for folder in folders]
    if not images or len(infos) != len(images):
        raise InputError(f"{len(images)} image topics need as many camera_info topics, not {len(infos)}")
    if len(images) > 1 and (len(set(folders)) < len(images) or not all(f.startswith("/") for f in folders)):
        raise InputError("several cameras need absolute image topics in different namespaces, as in /left/image_raw")
    namespace = posixpath.join("/", arguments["namespace"].strip("/"))
    return [
        _Camera(posixpath.normpath(namespace.rstrip("/") + folder) if len(images) > 1 else namespace, image, info)
        for folder, image, info in zip(folders, images, infos, strict=True)
    ]


def _config(name: str) -> str:
    return str(Path(get_package_share_directory("bayes3d_ros"), "config", name))


def _typed(arguments: Arguments, name: str, kind: type) -> Any:
    if kind is bool:
        return switch(arguments, name)
    return number(arguments, name, kind) if kind in (int, float) else arguments[name]


def _node(role: str, arguments: Arguments, camera: _Camera, **options: Any) -> Node:
    given: dict[str, Any] = {"use_sim_time": switch(arguments, "use_sim_time")}
    if words(arguments["image"])[0].endswith("/compressed"):
        given["image_transport"] = "compressed"
    for each in fields(_SETTINGS[role]):
        if arguments[each.name]:
            given[each.name] = _typed(arguments, each.name, type(each.default))
    files = [_config(f"{role}.yaml")]
    if arguments["params_file"]:
        files.append(str(Path(arguments["params_file"]).expanduser()))
        if not Path(files[-1]).is_file():  # launch would only warn, and go on with the defaults
            raise InputError(f"params_file {files[-1]} does not exist")
    # Given a dict, launch writes such a file itself, but does not quote all text.
    with NamedTemporaryFile("w", encoding="utf-8", prefix="launch_params_", delete=False) as file:
        file.write(parameter_file_text({posixpath.join(camera.namespace, f"{role}_node"): given}))
    return Node(
        package="bayes3d_ros",
        executable=f"{role}_node",
        name=f"{role}_node",
        namespace=camera.namespace,
        parameters=[*files, file.name],
        remappings=[("image", camera.image), ("camera_info", camera.info)],
        output="screen",
        **options,
    )


def _rviz(arguments: Arguments) -> list[Node]:
    if not switch(arguments, "rviz"):
        return []
    frame = arguments.get("target_frame") or arguments.get("world_frame") or LearningSettings.world_frame
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespaces(arguments)[0],
            arguments=["-d", _config("cell.rviz"), "-f", frame],
            parameters=[{"use_sim_time": switch(arguments, "use_sim_time")}],
        )
    ]
