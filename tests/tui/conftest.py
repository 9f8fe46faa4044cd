import asyncio
import inspect

import pytest

import staged
from workbench.tui import bars


def pytest_pyfunc_call(pyfuncitem):
    """Run `async def` tests."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture(autouse=True)
def same_machine(monkeypatch):
    monkeypatch.setattr(bars, "machine_line", lambda workspace, room: "CPU  42%  100G free")
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def paper(workspace):
    made = staged.paper(workspace.path)
    yield made
    made.history.close()
