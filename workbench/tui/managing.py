"""The keys that act on runs: stop, resume, finish, hasten, rename, tag, annotate and delete."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.screen import Screen

from workbench.history import experiments, runs, superseded
from workbench.history.database import History
from workbench.history.model import ACTIVE, Run
from workbench.recipes import edited_code
from workbench.tui.dialogs import Confirm, Picker, Prompt
from workbench.tui.jobs import app_of, perform
from workbench.tui.run_list import RunList
from workbench.views.command_lines import command
from workbench.views.plans import LISTED, deletion, listing
from workbench.views.text import one_line, plural
from workbench.workers import control, deleting, liveness

_VERSIONS: dict[str, edited_code.Version] = {
    "Go on under the code as it was": "original",
    "Go on under the code as it is now, and record that": "changed",
}


def _called(targets: Sequence[Run]) -> str:
    return targets[0].label if len(targets) == 1 else plural(len(targets), "run")


def _equivalent(verb: str, targets: Sequence[Run], *more: str) -> str:
    each = " and so on" if len(targets) > 1 else ""
    return f"$ {command(verb, targets[0].id, *more)}{each}"


class Managing(Screen[None]):
    """Each key acts on the run or group under the cursor or, from a marked run, on all marked."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "stop", "stop", tooltip="Save and stop"),
        Binding("r", "resume", "resume", tooltip="Resume, starting a worker if none is alive"),
        Binding("F", "finish", show=False, tooltip="Finish now with the best so far"),
        Binding("U", "front", show=False, tooltip="Move up to the front of the queue"),
        Binding("R", "rename", "rename", show=False, tooltip="Rename the run"),
        Binding("t", "tag", "tag", show=False, tooltip="Change the tags"),
        Binding("N", "note", "note", show=False, tooltip="Write a note on the run"),
        Binding("ctrl+d,delete", "delete", "delete", show=False, tooltip="Delete, after asking"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.runs = RunList()

    def one_run(self, verb: str) -> Run | None:
        if self.runs.run is None:
            app_of(self).tell(f"Move to the run that you want to {verb}.")
        return self.runs.run

    def _do(self, work: Callable[[History], object], report: str) -> None:
        def done(_: object) -> None:
            app_of(self).tell(report)
            app_of(self).poll()

        perform(self, work, done)

    def _confirm(self, heading: str, question: str, then: Callable[[], None]) -> None:
        self.app.push_screen(Confirm(heading, question), lambda yes: then() if yes else None)

    def _prompt(self, heading: str, value: str, then: Callable[[str], None]) -> None:
        self.app.push_screen(Prompt(heading, value), lambda t: None if t is None else then(t))

    def action_stop(self) -> None:
        row, targets = self.runs.row, [run for run in self.runs.targets if run.status in ACTIVE]
        whole = row.group if row and row.run_id is None and not self.runs.wanted else None

        def spare(history: History) -> tuple[list[Run], list[Run]]:
            experiment = experiments.find(history, whole or "")
            return superseded.to_stop(history, experiment) if experiment else (targets, [])

        def ask(found: tuple[list[Run], list[Run]]) -> None:
            free, shared = found
            spared = f"\n\nOther work needs these, so they go on:\n{listing(shared)}" * bool(shared)
            if not free:
                app_of(self).tell(spared.strip() or "Nothing here is running or queued.")
            elif self.is_active:
                self.offer_stop(f"Stop {_called(free)}?", free, spared)

        if len(targets) == 1 and not whole:
            self._stop(targets)
        else:
            app_of(self).opener.ask(spare, ask)

    def offer_stop(self, heading: str, targets: Sequence[Run], more: str = "") -> None:
        self._confirm(heading, listing(targets) + more, lambda: self._stop(targets))

    def _stop(self, targets: Sequence[Run]) -> None:
        report = f"Stopping {_called(targets)}; r resumes.\n{_equivalent('stop', targets)}"
        self._do(lambda history: control.stop(history, targets), report)

    def action_resume(self) -> None:
        targets = [run for run in self.runs.targets if run.status not in ("done", "running")]

        def resume(version: edited_code.Version | None) -> None:
            def work(history: History) -> None:
                liveness.reconcile(history)
                edited_code.resume(history, targets, version)
                control.ensure_worker(history)

            flags = [f"--{version}-code"] if version else []
            equivalent = _equivalent("resume", targets, *flags, "--detach")
            self._do(work, f"Queued {_called(targets)}.\n{equivalent}")

        def choose(edits: list[edited_code.Edit]) -> None:
            if not edits:
                resume(None)
            elif self.is_active:
                picker = Picker(str(edits[0]), [(line, Text(line)) for line in _VERSIONS])
                self.app.push_screen(picker, lambda key: resume(_VERSIONS[key]) if key else None)

        if targets:
            app_of(self).opener.ask(lambda history: edited_code.edits(history, targets), choose)
        else:
            app_of(self).tell("Nothing here is waiting to be resumed.")

    def action_finish(self) -> None:
        chosen = self.runs.targets

        def ask(targets: list[Run]) -> None:
            def work(history: History) -> None:
                control.finish(history, targets)
                control.ensure_worker(history)

            report = f"Finishing {_called(targets)}.\n{_equivalent('finish', targets, '--detach')}"
            question = f"{listing(targets)}\n\nTraining ends for good, and waiting runs start."
            if self.is_active:
                heading = f"Finish {_called(targets)} with the best so far?"
                self._confirm(heading, question, lambda: self._do(work, report))

        app_of(self).opener.ask(lambda history: control.finishable(chosen), ask)

    def action_front(self) -> None:
        if targets := self.runs.targets:
            report = f"First in the queue: {_called(targets)}.\n{_equivalent('front', targets)}"
            self._do(lambda history: control.move_to_front(history, targets), report)

    def action_rename(self) -> None:
        if (run := self.one_run("rename")) is None:
            return

        def rename(name: str) -> None:
            report = _equivalent("label", [run], "--name", name)
            self._do(lambda history: runs.rename(history, run, name), report)

        self._prompt(f"A new name for {run.label}", run.name or "", rename)

    def action_note(self) -> None:
        if (run := self.one_run("annotate")) is None:
            return

        def annotate(note: str) -> None:
            report = _equivalent("label", [run], "--note", note)
            self._do(lambda history: runs.set_note(history, run, note), report)

        self._prompt(f"A note on {run.label}", run.note or "", annotate)

    def action_tag(self) -> None:
        """Offers the tags that all the targets have, and leaves their others alone."""
        if not (targets := self.runs.targets):
            return
        common = set.intersection(*(set(run.tags) for run in targets))
        common = {tag for tag in common if tag.split() == [one_line(tag)]}  # as can be typed here

        def tag(text: str) -> None:
            wanted = set(text.split())

            def write(history: History) -> None:
                with history.writing():
                    for run in runs.by_ids(history, (target.id for target in targets)):
                        runs.set_tags(history, run, set(run.tags) - common | wanted)

            changes = {"--tag": wanted - common, "--untag": common - wanted}
            typed = [
                word for flag, tags in changes.items() if tags for word in (flag, *sorted(tags))
            ]
            self._do(write, _equivalent("label", targets, *typed))

        heading = f"Tags of {_called(targets)}, with spaces between"
        self._prompt(heading, " ".join(sorted(common)), tag)

    def action_delete(self) -> None:
        ids = [run.id for run in self.runs.targets]

        def survey(history: History) -> tuple[list[Run], str]:
            doomed = runs.with_dependents(history, ids)
            return doomed, deletion(history, doomed)

        def ask(found: tuple[list[Run], str]) -> None:
            doomed, question = found

            def delete() -> None:
                equivalent = command("rm", *(run.id for run in doomed[:LISTED]))
                report = (
                    f"Deleted {_called(doomed)}.\n$ {equivalent}{' …' * (len(doomed) > LISTED)}"
                )
                self._do(lambda history: deleting.remove(history, *doomed), report)

            made = len(doomed) - len(ids)
            question += f" This includes {plural(made, 'run')} made from your choice." * (made > 0)
            if doomed and self.is_active:
                self._confirm(f"Delete {_called(doomed)}?", question, delete)

        app_of(self).opener.ask(survey, ask)
