"""Parameter files whose values ROS reads with the types that they have here."""

import json
from collections.abc import Mapping


def parameter_file_text(by_node: Mapping[str, Mapping[str, object]]) -> str:
    """Each node's parameters as YAML.

    It is written as JSON, which quotes all text. PyYAML leaves a name such as 0815 bare, and ROS reads that as 815.0.
    """
    sections = {node: {"ros__parameters": values} for node, values in by_node.items()}
    return json.dumps(sections, ensure_ascii=False, indent=1)
