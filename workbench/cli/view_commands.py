from workbench.stage import Command

COMMANDS: tuple[Command, ...] = ()
