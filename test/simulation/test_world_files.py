"""Users' objects, and the world and parameters that are written for Gazebo."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from bayes3d_ros.errors import InputError
from bayes3d_ros.nodes.simulation_settings import parse_settings
from bayes3d_ros.nodes.simulation_setup import prepare
from bayes3d_ros.simulation.mesh import cuboid
from bayes3d_ros.simulation.mesh_files import read_triangles, write_obj
from bayes3d_ros.simulation.objects import textured_box
from bayes3d_ros.simulation.props import load_prop

ROOT = Path(__file__).parents[2]
BLOCK = cuboid((100, 60, 40)) + 500


def binary_stl():
    rows = b"".join(bytes(12) + triangle.astype("<f4").tobytes() + bytes(2) for triangle in BLOCK)
    return b"solid block".ljust(80) + len(BLOCK).to_bytes(4, "little") + rows


def text_stl():
    facets = ("".join(f"  vertex {x} {y} {z}\r\n" for x, y, z in triangle) for triangle in BLOCK)
    return ("solid block\r\n" + "".join(f"outer loop\r\n{facet}endloop\r\n" for facet in facets)).encode()


def relative_obj():
    return "".join("".join(f"v {x} {y} {z} # mm\n" for x, y, z in each) + "f -3 -2 -1\n" for each in BLOCK).encode()


def prepared(tmp_path, **texts):
    return prepare(parse_settings({"out": str(tmp_path / "out put"), **texts}), ROOT)


@pytest.mark.parametrize(("name", "content"), [("a.STL", binary_stl), ("a.stl", text_stl), ("a.obj", relative_obj)])
def test_a_mesh_in_millimetres_is_read_scaled_and_centred(tmp_path, name, content):
    (tmp_path / name).write_bytes(content())
    assert read_triangles(tmp_path / name) == pytest.approx(BLOCK)
    assert load_prop(str(tmp_path / name), 0.001).mesh.box[1] == pytest.approx([0.05, 0.03, 0.02])
    with pytest.raises(InputError, match=r"mesh_scale 0\.001"):
        load_prop(str(tmp_path / name))


@pytest.mark.parametrize("content", [b"", b"v 0 0 0\nf 1 2 3\n", b"v a b c\nf 1 1 1", b"v nan 0 0\nf 1 1 1", bytes(99)])
def test_a_broken_mesh_is_refused_by_name(tmp_path, content):
    (tmp_path / "broken.obj").write_bytes(content)
    with pytest.raises(InputError, match=r"broken\.obj"):
        load_prop(str(tmp_path / "broken.obj"))


def test_meshes_whose_textures_share_a_file_name_keep_their_own(tmp_path):
    for seed, name in enumerate(("left", "right")):
        (tmp_path / name).mkdir()
        write_obj(textured_box(seed), tmp_path / name / "textured.obj")
    world = prepared(tmp_path, objects=f"{tmp_path}/left/textured.obj, {tmp_path}/right/textured.obj").gazebo[-1]
    for name in ("left", "right"):
        mesh = Path(ElementTree.parse(world).findtext(f"world/model[@name='{name}']//uri"))
        material = mesh.with_name(mesh.read_text().split()[1])
        texture = mesh.with_name(material.read_text().split()[-1])
        assert texture.read_bytes() == (tmp_path / name / "textured.png").read_bytes()
    (tmp_path / "left" / "textured.png").unlink()
    with pytest.raises(InputError, match=r"textured\.png, which is missing"):
        prepared(tmp_path, objects=f"{tmp_path}/left/textured.obj")


def test_an_sdf_model_stands_on_its_origin_and_finds_its_files(tmp_path):
    (folder := tmp_path / "jig").mkdir()
    (folder / "jig.dae").touch()
    (folder / "model.sdf").write_text("<sdf><model name='m'><link><uri>model://jig/jig.dae</uri></link></model></sdf>")
    jig = ElementTree.parse(prepared(tmp_path, objects=str(folder)).gazebo[-1]).find("world/model[@name='jig']")
    assert jig.findtext(".//uri") == str(folder / "jig.dae")
    origin = sum(np.array(jig.findtext(path).split()[:3], float) for path in ("pose", "model/pose"))
    assert origin == pytest.approx([0.6, 0, 0])


def test_the_bridge_carries_the_topics_of_the_world(tmp_path):
    simulation = prepared(tmp_path, objects="part", unknown="none", scenario="False")
    topics = {each.text for each in ElementTree.parse(simulation.gazebo[-1]).iter() if each.tag.endswith("topic")}
    config = yaml.safe_load(simulation.parameters.read_text())["ros_gz_bridge"]["ros__parameters"]["config_file"]
    bridged = {entry.get("topic_name") or entry["gz_topic_name"] for entry in yaml.safe_load(Path(config).read_text())}
    assert bridged == topics | {"/clock", "/model/arm/pose"}
    assert simulation.nodes == ["learning_node", "recognition_node", "arm_driver"]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ({"objects": "teapot"}, "neither a file nor a generated object"),
        ({"objects": ""}, "nothing to learn"),
        ({"objects": "box", "unknown": "box"}, "two things"),
        ({"objects": f"a b={ROOT}/LICENSE"}, "cannot name an object"),
        ({"objects": f"{ROOT}/LICENSE"}, "not an OBJ"),
        ({"views": "many"}, "views"),
        ({"viewpoints": "0"}, "viewpoints"),
        ({"record": "maybe"}, "record"),
        ({"arm": f"{ROOT}/package.xml"}, "gz sdf -p"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(tmp_path, texts, cause):
    with pytest.raises(InputError, match=cause):
        prepared(tmp_path, **texts)


def test_earlier_results_are_not_overwritten(tmp_path):
    (tmp_path / "out put" / "models").mkdir(parents=True)
    with pytest.raises(InputError, match="earlier run"):
        prepared(tmp_path)
