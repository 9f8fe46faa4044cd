"""A switch's value survives being written as flags and read back, whatever its default."""

from dataclasses import make_dataclass

import pytest

from workbench.cli.parser import Parser
from workbench.settings import describe, setting
from workbench.views.command_lines import flags


@pytest.mark.parametrize("default", [True, False, None])
@pytest.mark.parametrize("value", [True, False])
def test_a_switch_is_read_as_it_was_written(default, value):
    kind = bool | None if default is None else bool
    settings = make_dataclass("Settings", [("quick", kind, setting(default, help="hurry"))])
    fields = describe(settings).values()
    read = Parser("walk", "", fields).read(flags(fields, {"quick": value}))
    assert read.get("quick", default) is value
