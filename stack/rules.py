"""The rules of the checker. Each is listed here once, with all that other code needs to know about it.

To add one, list it here, write its function in checks/python/rules/, and name that in checks/python/judge.py.
"""

from enum import StrEnum
from typing import Literal, NamedTuple, get_args

# A new error holds the release until it is mended, and a new warning until a person has accepted it.
Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

# What a finding is about. A file, a definition or a name can be judged in one file by itself.
Subject = Literal[
    "file", "definition", "name", "import", "module-attribute", "attribute", "call", "run", "other"
]
# The kind of definition whose removal upstream is searched for.
Cause = Literal["global", "member", "parameter"]
# What a repair changes.
Repair = Literal["import", "member", "keyword"]


class _Traits(NamedTuple):
    name: str
    severity: Severity  # unless a finding gives its own
    reports: str  # for the manual
    subject: Subject = "other"
    cause: Cause | None = None
    repair: Repair | None = None
    is_graded: bool = False  # the code alone decides the severity, so a warning that became an error is news
    stops_edits: bool = False  # an edit may not bring it, even as a warning or a note


class Rule(StrEnum):
    severity: Severity
    reports: str
    subject: Subject
    cause: Cause | None
    repair: Repair | None
    is_graded: bool
    stops_edits: bool

    def __new__(cls, name: str, *traits: object) -> "Rule":
        rule = str.__new__(cls, name)
        rule._value_ = name
        for field, value in zip(_Traits._fields[1:], traits, strict=True):
            setattr(rule, field, value)
        return rule

    CONFLICT_MARKER = _Traits("conflict-marker", "error", "A leftover marker, in any text file", "file")
    SYNTAX = _Traits(
        "syntax",
        "error",
        "What `compile` refuses, syntax that `requires-python` rules out, or unmatched brackets",
        "file",
    )
    NOT_CHECKED = _Traits(
        "not-checked",
        "warning",
        "A file that is too large, too deep, or newer than the Python that runs patchstack",
        "file",
    )

    UNDEFINED_NAME = _Traits(
        "undefined-name",
        "error",
        "A name that nothing defines",
        "name",
        "global",
        "import",
        is_graded=True,
        stops_edits=True,
    )
    MISSING_IMPORT = _Traits(
        "missing-import",
        "error",
        "An import or include of the project's own that leads nowhere",
        "import",
        "global",
        "import",
        is_graded=True,
    )
    MISSING_MODULE_ATTRIBUTE = _Traits(
        "missing-module-attribute",
        "error",
        "`module.name`, where the module has no such name",
        "module-attribute",
        "global",
    )
    MISSING_ATTRIBUTE = _Traits(
        "missing-attribute",
        "error",
        "A member that the type, its bases and its subclasses lack",
        "attribute",
        "member",
        "member",
    )
    VANISHED_ATTRIBUTE = _Traits(
        "vanished-attribute",
        "error",
        "`anything.x`, where `x` was defined before and nothing defines it now",
        "attribute",
        "member",
        "member",
    )
    STALE_NAME = _Traits(
        "stale-name",
        "warning",
        "A write, monkeypatch or `hasattr` of a name that upstream removed",
        cause="member",
        repair="member",
    )
    ORPHANED_OVERRIDE = _Traits(
        "orphaned-override",
        "warning",
        "A method whose base has lost the one that it overrode",
        cause="member",
        repair="member",
    )
    MISSING_FIXTURE = _Traits(
        "missing-fixture", "error", "A test that asks for a pytest fixture which is gone", cause="member"
    )
    CALL_ARGUMENTS = _Traits(
        "call-arguments",
        "error",
        "Arguments that the function or constructor cannot take",
        "call",
        "parameter",
        "keyword",
    )

    CHANGED_NATURE = _Traits(
        "changed-nature",
        "error",
        "A use that no longer fits: sync or async, method or property, a tuple's length",
        is_graded=True,
    )
    SKIPPED_INIT = _Traits(
        "skipped-init", "error", "A subclass that needs what a base's `__init__` sets, and never calls it"
    )
    ABSTRACT_METHOD = _Traits("abstract-method", "error", "A class that can no longer be instantiated")
    FIELD_ORDER = _Traits(
        "field-order", "error", "A dataclass field with no default after one with a default"
    )
    OVERRIDE_SIGNATURE = _Traits(
        "override-signature", "error", "An override that cannot take what its base passes"
    )
    IMPORT_CYCLE = _Traits("import-cycle", "error", "A cycle that asks for a name before it is defined")

    DUPLICATE_DEFINITION = _Traits(
        "duplicate-definition",
        "warning",
        "A Python definition, key or option that is given twice",
        "definition",
        stops_edits=True,
    )
    CLAIMED_TWICE = _Traits(
        "claimed-twice", "warning", "Both sides took one name, key, value or list entry", stops_edits=True
    )
    SAME_COUNTER = _Traits("same-counter", "warning", "Both sides raised a number to the same value")
    APPLIED_TWICE = _Traits("applied-twice", "warning", "Upstream has the patch, and it went in again")
    BYPASSES_FORK = _Traits(
        "bypasses-fork", "warning", "Upstream added a use of what the fork replaces everywhere"
    )
    RETIRED_UPSTREAM = _Traits(
        "retired-upstream", "warning", "The fork still calls what upstream has stopped calling"
    )
    SHIFTED_ARGUMENT = _Traits(
        "shifted-argument", "warning", "An argument by position that now fills another parameter"
    )
    STRAY_DECORATOR = _Traits(
        "stray-decorator", "warning", "A decorator that stands apart from its definition", "definition"
    )
    UNUSED_IMPORT = _Traits("unused-import", "note", "An import that the file used to need", "definition")
    LOST_DEFINITION = _Traits("lost-definition", "note", "A definition of the fork's that is gone")
    COMMAND = _Traits("command", "error", "A new failure of a test, a diagnostic or a whole command", "run")
    MISSING_TEST = _Traits("missing-test", "warning", "A test of the fork's that no longer runs", "run")

    @property
    def is_within_a_file(self) -> bool:
        return self.subject in ("file", "definition", "name")

    @property
    def is_from_running(self) -> bool:
        return self.subject == "run"
