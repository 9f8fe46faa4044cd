"""A declared setting as a line to fill in, with its error beneath it."""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.suggester import Suggester
from textual.widgets import Input, Static

from workbench.errors import ConfigError
from workbench.recipes.as_typed import words
from workbench.settings import Field
from workbench.tui.dialogs import Entry, Picker
from workbench.tui.jobs import app_of
from workbench.views import completion
from workbench.views.states import STYLES, SYMBOLS
from workbench.views.text import clean, one_line

_FORMS = {"N": "a whole number", "X": "a number"}


def plain_field(name: str, default: Any, help: str, **details: Any) -> Field:
    """A line that no settings dataclass declares: text, unless `details` say otherwise."""
    details = {"type": str, "many": False, "choices": (), **details}
    return Field(name=name, default=default, help=help, count=None, **details)


def as_typed(field: Field, value: Any) -> str:
    if value is None:
        return ""
    return shlex.join(words(value)) if field.many else " ".join(words(value))


class _Completer(Suggester):
    def __init__(self, field: Field) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self.field = field
        self.choices = ("true", "false") if field.type is bool else field.choices

    def candidates(self, text: str) -> tuple[str, list[str]]:
        """The word being typed, and what it may become."""
        word = text.rpartition(" ")[2] if self.field.many else text
        if not word:
            return word, []
        if self.choices:
            return word, [choice for choice in self.choices if choice.startswith(word)]
        may_be_path = self.field.files or self.field.folders or self.field.code
        if "/" in word or (may_be_path and not word.isdigit()):
            return word, completion.paths(word)
        return word, []

    def completed(self, text: str) -> str:
        added = completion.addition(*self.candidates(text))
        return text + (shlex.quote(added) if added and self.field.many else added)

    async def get_suggestion(self, value: str) -> str | None:
        return self.completed(value)


class FieldLine(VerticalGroup):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "complete", "complete", tooltip="Complete a path, or go to the next line"),
    ]

    def __init__(self, field: Field, value: Any, label_width: int) -> None:
        super().__init__()
        self.field = field
        self.completer = _Completer(field)
        self.entry = Entry(as_typed(field, value), name=field.name)
        self._begun = self.entry.value, value
        self.entry.suggester = self.completer
        self.error = ""
        self._chosen = Static(classes="chosen")
        self._error = Static(classes="error")
        self._error.display = False
        self._label = f"{field.name}{'*' * field.required}".ljust(label_width)
        self._error.styles.padding = (0, 0, 0, label_width)
        self.hint(None if field.required else field.default)

    def compose(self) -> ComposeResult:
        with HorizontalGroup():
            yield Static(Content(one_line(self._label)), classes="label")
            yield HorizontalGroup(self.entry, self._chosen) if self.field.runs else self.entry
            yield Static(Content(one_line(self.field.help)), classes="about")
        yield self._error

    def hint(self, value: Any) -> None:
        """Show what a blank line stands for."""
        form = _FORMS.get(self.field.placeholder, self.field.placeholder)
        self.entry.placeholder = one_line(as_typed(self.field, value) or form)

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        """Say which runs the typed ids stand for."""
        if self.field.runs:
            known = app_of(self).catalog.runs
            ids = (int(word) for word in self.entry.value.split() if re.fullmatch(r"\d{1,9}", word))
            names = ", ".join(known[run_id].label for run_id in ids if run_id in known)
            self._chosen.update(Content(one_line(names)))
            self._chosen.display = bool(names)

    def value(self) -> Any:
        """As typed, with `None` for a blank. Raises `ConfigError` for what the field refuses."""
        if self.entry.value == self._begun[0]:  # even if a line cannot spell it
            return self._begun[1]
        text = self.entry.value.strip()
        if not text:
            return None
        try:
            value = shlex.split(text) if self.field.many else text
        except ValueError:
            raise ConfigError(f"{self.field.name} has an open quote; close it.") from None
        self.field.convert(value)
        return value

    def blame(self, error: str) -> None:
        if error != self.error:
            self.error = error
            self._error.update(Content(f"✗ {clean(error)}"))
            self._error.display = bool(error)

    def explanation(self) -> str:
        """The ways to go on with a path, or else the setting's help."""
        _, candidates = self.completer.candidates(self.entry.value)
        if len(candidates) > 1 and not self.completer.choices:
            return "  ".join(path.rstrip("/").rpartition("/")[2] for path in candidates[:40])
        picks = " (enter lists them)" if self.field.runs or self.completer.choices else ""
        return f"{self.field.name}: {self.field.help.rstrip('.')}{picks}"

    def action_complete(self) -> None:
        if (completed := self.completer.completed(self.entry.value)) != self.entry.value:
            self._set(completed)
        else:
            self.screen.focus_next()

    def _set(self, text: str) -> None:
        self.entry.value = text
        self.entry.action_end()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        choices = [(choice, Text(choice)) for choice in self.completer.choices]
        if self.field.runs:
            catalog = app_of(self).catalog
            suitable = [run for run in catalog.runs.values() if run.kind in self.field.runs]
            for run in sorted(suitable, key=lambda run: (run.status != "done", -run.id)):
                state = (f"{SYMBOLS[run.status]} ", STYLES[run.status])
                line = Text.assemble(state, one_line(run.label), (f"  #{run.id}", "dim"))
                choices.append((str(run.id), line))
        elif not choices:
            self.screen.focus_next()
            return
        self.app.push_screen(Picker(self.field.name, choices), self._picked)

    def _picked(self, choice: str | None) -> None:
        if choice is not None:
            self._set(f"{self.entry.value} {choice}".strip() if self.field.many else choice)


class Fields(VerticalScroll, can_focus=False, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]

    def __init__(self, fields: Iterable[Field], values: Mapping[str, Any]) -> None:
        super().__init__()
        fields = list(fields)
        width = 3 + max(len(field.name) for field in fields)
        self.lines = {f.name: FieldLine(f, values.get(f.name), width) for f in fields}

    def compose(self) -> ComposeResult:
        yield from self.lines.values()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if self.focused_line:
            self.scroll_to_widget(self.focused_line, animate=False)

    @property
    def focused_line(self) -> FieldLine | None:
        return next((ln for ln in self.lines.values() if ln.entry is self.screen.focused), None)

    @property
    def typed(self) -> list[str]:
        return [line.entry.value for line in self.lines.values()]

    def fill(self, values: Mapping[str, Any] | None) -> None:
        for name, value in (values or {}).items():
            self.lines[name].entry.value = as_typed(self.lines[name].field, value)

    def values(self) -> dict[str, Any] | None:
        """What is filled in; `None` if any line is wrong, which that line then says."""
        found = {}
        for name, line in self.lines.items():
            try:
                found[name] = line.value()
                line.blame("")
            except ConfigError as error:
                line.blame(str(error))
        if len(found) < len(self.lines):
            return None
        return {name: value for name, value in found.items() if value is not None}

    def blame(self, error: str) -> bool:
        """Put an error under the line whose name it begins with, if there is one."""
        name, _, _ = error.partition(" ")
        if line := self.lines.get(name.rstrip(":")):
            line.blame(error.removeprefix(f"{line.field.name}: "))
        return line is not None
