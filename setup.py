"""One build for both `colcon build` and `pip install .`."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "bayes3d_ros"
MANIFEST = ElementTree.parse("package.xml")


def shared(*folders: str) -> list[tuple[str, list[str]]]:
    """Every file under `folders`, installed at the same path in the package's share folder."""
    files = [path for folder in folders for path in sorted(Path(folder).rglob("*")) if path.is_file()]
    return [(f"share/{NAME}/{path.parent}", [str(path)]) for path in files if path.suffix != ".pyc"]


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.html", "*.css", "*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shared("launch", "config", "worlds"),
    ],
    install_requires=[
        "numpy>=1.21",
        "opencv-python-headless>=4.5",
        "scipy>=1.8",
        "pillow",
        "pyyaml",
        "rosbags>=0.11",
        "rosbags-image",
        "tqdm",
    ],
    extras_require={"test": ["hypothesis", "pytest"]},
    entry_points={
        "console_scripts": [
            f"bayes3d = {NAME}.cli.main:main",
            f"learning_node = {NAME}.nodes.learning_node:main",
            f"recognition_node = {NAME}.nodes.recognition_node:main",
            f"arm_driver = {NAME}.nodes.arm_driver:main",
            f"scenario = {NAME}.nodes.scenario:main",
        ]
    },
)
