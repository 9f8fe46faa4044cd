"""The program itself on a pseudo-terminal, where Textual runs otherwise than under its pilot."""

from driving import on_terminal, wait_until


def test_keys_start_a_run_and_quit(workspace):
    with on_terminal() as terminal:
        terminal.sees("Runs")
        terminal.type("nwalk\r")
        terminal.sees("ctrl+s to start")
        terminal.type("\x13")
        wait_until(lambda: [run["status"] for run in workspace.json("runs")] == ["done"])
        terminal.sees("1 done")
        terminal.type("q")
        assert terminal.process.wait(60) == 0
