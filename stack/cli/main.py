"""The command group, and the one place where an error becomes a message and an exit code."""

import errno
import gc
import os
import sys
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import NoReturn

import click

from stack import __version__, masking
from stack.cli import output
from stack.cli.lazy_group import LazyGroup
from stack.cli.streams import repeat_option
from stack.errors import StackError, Undecided
from stack.masking import masked

# For each step of the work: command, module in stack.cli.commands, summary. Modules load on use, so that
# --help stays quick. A module offers the command NAME as `NAME_command`.
STEPS: dict[str, list[tuple[str, str, str]]] = {
    "A bump": [
        ("plan", "plan", "Forecast the next bump. Start here: it needs only a clone"),
        ("bump", "bump", "Carry the patches to the next release, and test them"),
        ("review", "review", "See each decision, and accept, reject or correct it"),
        ("promote", "release", "Move your branch to the reviewed result"),
    ],
    "Set up": [
        ("status", "status", "Say where things stand and what to type next"),
        ("demo", "demo", "Go through a whole bump on a small example"),
        ("init", "init", "Write stack.yaml, or change what it says"),
        ("adopt", "adopt", "Make a linear stack of a branch with merges"),
        ("fetch", "remote", "Get upstream's tags and the production branch"),
    ],
    "Replay": [
        ("replay", "replay", "Replay the stack onto a new release as a candidate"),
        ("explain", "explain", "Explain the conflict that the replay stopped at"),
        ("continue", "replay", "Take the resolved conflict and go on"),
        ("skip", "replay", "Leave the conflicted pick out and go on"),
        ("abort", "replay", "End the run in progress"),
        ("forget", "forget", "Remove remembered resolutions"),
    ],
    "Curate": [
        ("drop", "curate", "Leave a patch out of the next stack"),
        ("fold", "curate", "Make a patch part of another"),
        ("move", "curate", "Change a patch's place in the order"),
        ("edit", "curate", "Check out the candidate for a repair by hand"),
        ("fixup", "curate", "Fold a repair on the candidate into its patch"),
        ("sync", "sync", "Take in the commits that production has gained"),
    ],
    "Prove": [
        ("test", "test", "Run the fork's own tests, and judge each failure"),
        ("check", "check", "Find references that broke without a conflict"),
        ("verify", "verify", "Account for every commit of the old stack"),
    ],
    "Tell": [
        ("report", "report", "Write the bump's pull request description"),
        ("note", "note", "Add or change a note on a pick or on the run"),
        ("hotspots", "hotspots", "Say what would make the next bump smaller"),
        ("extract", "extract", "Make a branch that offers one patch to upstream"),
    ],
    "Release": [
        ("tag", "release", "Tag a checked candidate, or freeze production"),
        ("publish", "remote", "Push the candidate and its records to the fork"),
        ("rollback", "release", "List rollback points, or return to one"),
        ("log", "log", "List the operations that changed something"),
        ("undo", "log", "Reverse the last operation"),
    ],
    "Patch files": [("patches", "patches", "Import, export, test and apply patch files")],
    "Downstream": [("downstream", "downstream", "Update and check the project that uses the fork")],
}
_MODULES = {name: module for name, module, _ in chain.from_iterable(STEPS.values())}


class _Commands(LazyGroup):
    modules = _MODULES

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for step, commands in STEPS.items():
            with formatter.section(step):
                formatter.write_dl([(name.ljust(10), summary) for name, _, summary in commands])


@click.group(
    "patchstack",
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.option(
    "-f",
    "manifest",
    metavar="MANIFEST",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Use this manifest, not the nearest stack.yaml.",
)
@click.version_option(__version__, message="patchstack %(version)s")
@click.pass_context
def cli(context: click.Context, folder: Path | None, manifest: Path | None) -> int:
    """Carry a fork's patches across upstream releases."""
    if manifest:
        import shlex

        # Typed without it, the next command would act on another stack.
        path = os.path.abspath((folder or Path()) / manifest)
        repeat_option(f"-f {shlex.quote(path)} ", _MODULES)
    if context.invoked_subcommand:
        return 0
    from stack.cli.commands.status import front_door

    return front_door()


def main(args: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    wants_json = "--json" in args or "--format=json" in args or ("--format", "json") in pairwise(args)
    repeat_option("", ())
    masking.forget_declared()
    choices: Sequence[tuple[str, str]] = ()
    try:
        return cli.main(list(args), "patchstack", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        command = "patchstack"
        if isinstance(error, click.UsageError) and error.ctx:
            command = error.ctx.command_path
        message, hint, code = error.format_message(), f"{command} --help", 2
    except StackError as error:
        message, hint, code = error.message, error.hint, error.exit_code
        if isinstance(error, Undecided):
            choices = error.choices
    except (KeyboardInterrupt, click.Abort):
        message, hint, code = "interrupted", "patchstack status", 130
    except OSError as error:
        message, hint = _describe_os_error(error)
        code = 2
    except Exception as error:
        message, hint, code = f"a bug in patchstack: {error!r}", _log_bug(args), 70
    output.error(message, hint, choices)
    if wants_json:
        output.emit({"error": {"message": masked(message), "hint": masked(hint)}})
    return code


def _describe_os_error(error: OSError) -> tuple[str, str]:
    """Its message and its hint."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        message, remedy = "the disk is full", "free some space"
    else:
        message, remedy = error.strerror or str(error), "check the path and its permissions"
    if error.filename:
        message = f"{os.fsdecode(error.filename)}: {message}"
    return message, f"{remedy}, and run the command again"


def _log_bug(args: Sequence[str]) -> str:
    """Write the traceback to a file, and return the hint that names it."""
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="patchstack-bug-", suffix=".log", delete=False) as log:
        text = masked(f"patchstack {__version__} {list(args)}\n{traceback.format_exc()}")
        log.write(text.encode("ascii", "backslashreplace").decode())
    return f"please report it, with the traceback in {log.name}"


def run() -> NoReturn:
    # Starting up and shutting down make many objects and next to no garbage.
    gc.set_threshold(50_000)
    code = main(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
