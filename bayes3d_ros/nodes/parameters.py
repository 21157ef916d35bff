"""A dataclass of settings as a node's described, validated parameters."""

from dataclasses import fields, replace
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from bayes3d_ros.errors import InputError

Settings = TypeVar("Settings")


class Parameters(Generic[Settings]):
    """Declares a parameter for each field made by `settings.setting`. `current` follows their changes."""

    def __init__(self, node: Node, defaults: Settings) -> None:
        self.current = defaults
        self._fields = {field.name: field for field in fields(defaults)}  # type: ignore[arg-type]
        for name, field in self._fields.items():
            is_list = isinstance(field.default, tuple)
            descriptor = ParameterDescriptor(
                description=field.metadata["description"],
                read_only=field.metadata["fixed"],
                # ROS would refuse 1 for 1.0, and cannot tell the type of an empty list.
                dynamic_typing=is_list or isinstance(field.default, float),
            )
            self._apply([node.declare_parameter(name, "" if is_list else field.default, descriptor)])
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._apply(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Parameter]) -> None:
        changes = {each.name: self._checked(each) for each in parameters if each.name in self._fields}
        self.current = replace(self.current, **changes)  # type: ignore[type-var]

    def _checked(self, parameter: Parameter) -> Any:
        field, value = self._fields[parameter.name], parameter.value
        if value is None:
            return field.default
        try:
            return field.metadata["check"](value.tolist() if hasattr(value, "tolist") else value)
        except ValueError as error:
            raise InputError(f"parameter {parameter.name}: {error}") from error
