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
    subject: Subject = "other"
    cause: Cause | None = None
    repair: Repair | None = None
    is_graded: bool = False  # the code alone decides the severity, so a warning that became an error is news
    stops_edits: bool = False  # an edit may not bring it, even as a warning or a note


class Rule(StrEnum):
    severity: Severity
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

    CONFLICT_MARKER = _Traits("conflict-marker", "error", "file")
    SYNTAX = _Traits("syntax", "error", "file")
    NOT_CHECKED = _Traits("not-checked", "warning", "file")

    UNDEFINED_NAME = _Traits(
        "undefined-name", "error", "name", "global", "import", is_graded=True, stops_edits=True
    )
    MISSING_IMPORT = _Traits("missing-import", "error", "import", "global", "import", is_graded=True)
    MISSING_MODULE_ATTRIBUTE = _Traits("missing-module-attribute", "error", "module-attribute", "global")
    MISSING_ATTRIBUTE = _Traits("missing-attribute", "error", "attribute", "member", "member")
    VANISHED_ATTRIBUTE = _Traits("vanished-attribute", "error", "attribute", "member", "member")
    STALE_NAME = _Traits("stale-name", "warning", cause="member", repair="member")
    ORPHANED_OVERRIDE = _Traits("orphaned-override", "warning", cause="member", repair="member")
    MISSING_FIXTURE = _Traits("missing-fixture", "error", cause="member")
    CALL_ARGUMENTS = _Traits("call-arguments", "error", "call", "parameter", "keyword")

    CHANGED_NATURE = _Traits("changed-nature", "error", is_graded=True)
    SKIPPED_INIT = _Traits("skipped-init", "error")
    ABSTRACT_METHOD = _Traits("abstract-method", "error")
    FIELD_ORDER = _Traits("field-order", "error")
    OVERRIDE_SIGNATURE = _Traits("override-signature", "error")
    IMPORT_CYCLE = _Traits("import-cycle", "error")

    DUPLICATE_DEFINITION = _Traits("duplicate-definition", "warning", "definition", stops_edits=True)
    CLAIMED_TWICE = _Traits("claimed-twice", "warning", stops_edits=True)
    SAME_COUNTER = _Traits("same-counter", "warning")
    APPLIED_TWICE = _Traits("applied-twice", "warning")
    BYPASSES_FORK = _Traits("bypasses-fork", "warning")
    RETIRED_UPSTREAM = _Traits("retired-upstream", "warning")
    SHIFTED_ARGUMENT = _Traits("shifted-argument", "warning")
    STRAY_DECORATOR = _Traits("stray-decorator", "warning", "definition")
    UNUSED_IMPORT = _Traits("unused-import", "note", "definition")
    LOST_DEFINITION = _Traits("lost-definition", "note")
    COMMAND = _Traits("command", "error", "run")
    MISSING_TEST = _Traits("missing-test", "warning", "run")

    @property
    def is_within_a_file(self) -> bool:
        return self.subject in ("file", "definition", "name")

    @property
    def is_from_running(self) -> bool:
        return self.subject == "run"
