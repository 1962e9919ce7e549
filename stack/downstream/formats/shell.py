"""What the install commands of a Dockerfile or shell script ask for."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from packaging.markers import Marker

from stack.downstream.formats.declared import BadRequirement, Declared, Opener
from stack.downstream.formats.script import Word, commands
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position

_INSTALLER = re.compile(
    r"(?i)(?:.*[/${]|-m)?(?:(?P<pip>pip[\d.]*(?:_\w+)?|uv)|(?P<conda>conda|(?:micro)?mamba)|poetry|pdm|pipenv)\}?"
)
_INSTALL_VARIABLE = re.compile(r"(?i)\$\{?\w*(pip|uv)_?install\w*\}?")
_FILE_OPTION = re.compile(r"-[rc]|--(with-)?(requirement|constraint|override)s?|--file")
_FILE_VARIABLE = re.compile(r"(?:PIP_(?:CONSTRAINT|REQUIREMENT)|UV_(?:CONSTRAINT|OVERRIDE))=(.+)")
_REQUIREMENT_OPTION = re.compile(r"-P|--upgrade-package|--with")
# Besides "install" and "add", by the kind of installer that knows them.
_OTHER_VERBS = {"pip": ("wheel", "download", "sync", "compile", "lock"), "conda": ("create", "update")}
_PIP_TOOLS = re.compile(r"(.*/)?pip-(sync|compile)")
_CONDA_PIN = re.compile(r"^([\w.-]+)(?:=| +)([\d.]*\d)(?:\.?\*)?([= ].*)?$")
_VALUE_OPTION = re.compile(
    r"-[bCefinoptw]|--((extra-)?index(-url|-strategy)?|default-index|find-links|target|prefix|root|src|platform"
    r"|python(-version|-platform)?|implementation|abi|(no|only)-binary|config-(settings?|file)|global-option"
    r"|upgrade-strategy|progress-bar|root-user-action|report|log|proxy|retries|(default-)?timeout|trusted-host"
    r"|exists-action|(client-)?cert|cache-dir|use-(feature|deprecated)|extra|group|optional|torch-backend"
    r"|keyring-provider|resolution|prerelease|exclude-newer|link-mode|[\w-]+-package|build-constraints?"
    r"|directory|project|channel|name|output-file|wheel-dir|dest)"
)
_BOUND = re.compile(r"[\w.-]+\s*(\[[^\]]*\])?\s*\(?\s*([<>]|[=!~]=)")
_OTHER_BOUND = re.compile(r"[\w.-]+(\[[^\]]*\])?(\s*[@^:]|\s+\d|~\d)")  # as Poetry or conda write one
_NAME = re.compile(r"[A-Za-z]([\w.-]*\w)?(\[[\w, .-]*\])?")
_LIST_FILE = r"[^\s<>]*(?:requirements|constraints|overrides)[^\s<>/]*\.(?:txt|in)\b"
_HERE_FILE = re.compile(
    rf"^(?=.*<<)(?=.*?(?:>|(?i:COPY) +\S+ ) *({_LIST_FILE}))"
    r""".*?<<-? *["']?(\w+).*\n((?s:.*?))^\s*\2\s*$""",
    re.MULTILINE,
)


def read_shell(file: TextFile, open_file: Opener) -> Declared:
    script = _Script(file.name)
    for command in commands(file.plain):
        script.read(command)
    for here in _HERE_FILE.finditer(file.plain):
        first = file.plain.count("\n", 0, here.start(3)) + 1
        script.write(here[1], [Word(text, line) for line, text in enumerate(here[3].split("\n"), first)])
    return script.result()


def _installer_kind(text: str) -> str | None:
    """For a word that names an installer: "pip", "conda" or "other"."""
    found = _INSTALLER.fullmatch(text)
    if not found:
        return None
    return found.lastgroup or "other"


def _starts_install(texts: Sequence[str], index: int, installer: str | None) -> bool:
    """Whether the words after this one say what is installed."""
    text = texts[index]
    if _INSTALL_VARIABLE.fullmatch(text) or _PIP_TOOLS.fullmatch(text):
        return True
    if not installer:
        return False
    if text in ("install", "add"):
        return True
    # After "run", the words are another program's.
    return text in _OTHER_VERBS.get(installer, ()) and "run" not in texts[1:index]


class _Script:
    def __init__(self, name: str) -> None:
        self._name = name
        self._declared = Declared()
        self._copied: list[tuple[str, str]] = []  # each source, with its place in the image
        self._written: set[str] = set()  # the names of the requirements files that the script makes
        self._wanted: list[Word] = []  # the requirements files that it installs from

    def read(self, command: Sequence[Word]) -> None:
        self._read_copy(command)
        for word in command:
            if variable := _FILE_VARIABLE.fullmatch(word.text):
                self._wanted += [Word(path, word.line) for path in variable[1].split()]
        self._read_echo(command)
        self._read_installer(command)

    def _read_copy(self, command: Sequence[Word]) -> None:
        texts = [word.text for word in command]
        if len(texts) > 2 and texts[0].upper() in ("COPY", "ADD") and not texts[-2].startswith("<<"):
            self._copied += [(source, texts[-1]) for source in texts[1:-1] if not source.startswith("--")]

    def _read_echo(self, command: Sequence[Word]) -> None:
        target = re.search(rf">\s*({_LIST_FILE})", " ".join(word.text + word.redirection for word in command))
        if target and any(word.text in ("echo", "printf") for word in command):
            lines = []
            for word in command:
                lines += [Word(text, word.line) for text in word.text.split("\\n")]
            self.write(target[1], lines)

    def _read_installer(self, command: Sequence[Word]) -> None:
        texts = [word.text for word in command]
        installer = None
        for index, text in enumerate(texts):
            if _starts_install(texts, index, installer):
                if "xargs" in texts:
                    self._refer(command[index], "what xargs passes on is not checked")
                if installer == "conda" and texts[index - 1] == "env":
                    self._refer(command[index], "conda's environment files are not read")
                else:
                    takes_files = text.endswith(("sync", "compile"))
                    self._read_arguments(command[index + 1 :], installer, takes_files)
                return
            if installer == "pip" and (option := re.match(r"--with(-requirements)?(=|$)", text)):
                word_count = 1 if option[2] else 2
                self._read_arguments(command[index : index + word_count], installer, takes_files=False)
            # uv's tools and Pythons each get an environment of their own.
            if installer and text in ("tool", "python") and texts[index - 1].endswith("uv"):
                installer = None
            else:
                installer = _installer_kind(text) or installer

    def write(self, path: str, lines: Sequence[Word]) -> None:
        """Take the lines that the script puts into a requirements file."""
        for line in lines:
            text = line.text.partition("#")[0].strip()
            if _BOUND.match(text) or "$" in text:
                self._written.add(posixpath.basename(path))
                self._requirement(Word(text, line.line), strict=False)

    def result(self) -> Declared:
        for path, line, _ in self._wanted:
            what = f"{path} is not read; list it under the dependencies' files"
            place = Position(self._name, line)
            for source in self._sources_of(path):
                self._declared.refer(
                    place, what, posixpath.basename(source), paths=self._likely_paths(source)
                )
        on_linux = Marker('sys_platform == "linux"')
        entries = [replace(entry, only_on=on_linux) for entry in self._declared.entries]
        return replace(self._declared, entries=entries)

    def _sources_of(self, path: str) -> list[str]:
        """The downstream's files that a path in the image may come from."""
        name = posixpath.basename(path)
        if copied_there := [source for source, place in self._copied if place == path]:
            return copied_there
        if same_name := [source for source, _ in self._copied if posixpath.basename(source) == name]:
            return same_name
        return [] if name in self._written else [path]

    def _likely_paths(self, path: str) -> list[str]:
        """Where the file may lie in the downstream: the more of its path agrees, the likelier."""
        parts = posixpath.normpath(path).strip("/").split("/")
        tails = ["/".join(parts[at:]) for at in range(len(parts))]
        folders = ("", posixpath.dirname(self._name))
        return [posixpath.join(folder, tail) for tail, folder in product(tails, folders)]

    def _read_arguments(self, arguments: Sequence[Word], installer: str | None, takes_files: bool) -> None:
        words = iter(arguments)
        for word in words:
            _, option, value = re.split(r"^(--[\w-]+|-\w|)=?", word.text, maxsplit=1)
            if word.redirection in (">", ">>") or word.text == "<":
                next(words, None)
            if any(kind.fullmatch(option) for kind in (_FILE_OPTION, _REQUIREMENT_OPTION, _VALUE_OPTION)):
                given = word._replace(text=value)
                if not value:
                    given = next(words, given)
                self._read_option(option, given, installer)
            elif re.fullmatch(r"-[A-Za-z]+r", word.text):  # as in -Ur FILE
                self._wanted.append(next(words, word))
            elif option:
                continue
            elif takes_files:
                if re.search(r"\.(txt|in|toml)$|\$", value):
                    self._wanted.append(word)
            elif installer == "conda":
                # To conda, one "=" or a space means that the version starts so.
                text = _CONDA_PIN.sub(r"\1==\2.*", value.rpartition("::")[2])
                self._requirement(word._replace(text=text), strict=False)
            else:
                self._requirement(word, strict=installer in (None, "pip"))

    def _read_option(self, option: str, value: Word, installer: str | None) -> None:
        if installer == "conda" and option == "-c":
            return  # a channel, and no constraints file
        if _FILE_OPTION.fullmatch(option):
            self._wanted.append(value)
        elif _REQUIREMENT_OPTION.fullmatch(option):
            # uv's --with takes several, between commas.
            for text in re.split(r",(?=\s*[A-Za-z])(?![^\[]*\])", value.text):
                self._requirement(value._replace(text=text.strip()), strict=True)
        elif option == "-e":
            self._declared.add_location(value.text, Position(self._name, value.line))

    def _requirement(self, word: Word, strict: bool) -> None:
        """With `strict`, a bound that does not parse is an error, as it is to pip."""
        text, place = word.text, Position(self._name, word.line)
        if re.match(r">=?\d", word.redirection):
            self._pass_over(word, f'{text}{word.redirection} bounds nothing: without quotes, ">" redirects')
        if "/" in text.partition(";")[0].partition("$(")[0] or text.endswith(".whl"):
            self._declared.add_location(text, place)
        elif "$" in text or "`" in text:
            tell = self._refer if re.match(r"(\$\(|`) *(cat|grep|sed|<)", text) else self._pass_over
            tell(word, f"{text} is not checked, since it holds a variable")
        elif not strict and _OTHER_BOUND.match(text):
            self._pass_over(word, f"{text} is not checked, since it is not in pip's form")
        elif _BOUND.match(text) or _NAME.fullmatch(text) or (not strict and re.search(r"[=@]", text)):
            try:
                self._declared.add(text, "install", place)
            except BadRequirement:
                if strict and _BOUND.match(text):
                    raise
                self._pass_over(word, f"{text} is not checked, since it is not in pip's form")

    def _refer(self, word: Word, what: str) -> None:
        """For a whole file of requirements, whose name is not known."""
        self._declared.refer(Position(self._name, word.line), what)

    def _pass_over(self, word: Word, what: str) -> None:
        self._declared.pass_over(Position(self._name, word.line), what)
