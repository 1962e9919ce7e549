import pytest

BASE = """
    import torch

    class Base:
        kind = "base"
        def __init__(self):
            self.size, self.rest = 1, 2
        def start(self): ...

    class Net(torch.nn.Module):
        def count(self):
            return self.parameters(), self.register_buffer
"""
UPSTREAM = {"app/__init__.py": "", "app/base.py": BASE}


def worker(body, bases="Base", after=""):
    header = "import torch, unittest, typing\nfrom app.base import Base\n"
    return {"app/new.py": f"{header}class Worker({bases}):\n    def work(self):\n        {body}\n{after}"}


@pytest.mark.parametrize(
    "fork",
    [
        worker("self.gone()"),
        worker("self.gone += 1"),
        worker("return lambda: self.gone"),
        worker("super().gone()"),
        worker("Base.gone, self.size"),
        worker("built = Base(); built.gone"),
        worker("setattr(self, f'{self.kind}_time', 0); self.load_time, self.gone"),
        worker("self.assertWarns, self.gone", "unittest.TestCase"),
        worker("self.gone", after="class Other:\n    gone = 1"),
        worker("self.gone") | {"app/far.py": "def f(other):\n    other.gone = 1"},
        worker("pass", "", "    def mixed(self: 'Base'):\n        self.size, self.gone"),
    ],
)
def test_an_attribute_that_no_relative_defines_is_an_error(found, fork):
    assert found(UPSTREAM, fork) == ["error missing-attribute gone"]


@pytest.mark.parametrize(
    "fork",
    [
        worker("self.kind, self.size, self.rest, self.start(), super().start(), self.__class__"),
        worker("self.late") | {"app/sub.py": "from app.new import Worker as W\nclass Sub(W):\n    late = 1"},
        worker("self.size", "", "class Host(Worker, Base): ..."),
        worker("self.late", after="def prepare(other):\n    other.late = 1"),
        worker("self.late") | {"app/patch.py": "from app.new import Worker\nWorker.late = 1"},
        worker("self.late")
        | {"app/setup.py": "from app.new import Worker\ndef f(self: Worker):\n    self.late = 1"},
        worker("return self.late if hasattr(self, 'late') else None"),
        worker("self.late", after="    def __getattr__(self, name): ..."),
        worker("self.late", after="    def load(self, values):\n        self.__dict__.update(values)"),
        worker("self.late", after="    __slots__ = ('late',)"),
        worker("self.register_buffer('late', 0); self.late", "torch.nn.Module"),
        worker("super().novel()", "torch.nn.Module"),
        worker("self.late", "typing.Protocol"),
    ],
)
def test_near_misses_pass(found, fork):
    assert found(UPSTREAM, fork) == []


def test_a_receiver_known_only_by_annotation_gives_a_warning(found):
    fork = {
        "app/new.py": """
            from typing import Optional
            from app.base import Base

            class Holder:
                def __init__(self, base: "Optional[Base]"):
                    self.base = base
                def use(self, other: Base | None, unknown):
                    return self.base.gone, other.lost, other.size, unknown.anything
        """
    }
    assert found(UPSTREAM, fork) == ["warning missing-attribute gone", "warning missing-attribute lost"]


def test_under_a_library_base_a_common_name_counts_once_the_class_had_it(found):
    net = "import torch\nclass Net(torch.nn.Module):\n    def run(self):\n        self.parameters\n"
    old_fork = {"app/new.py": net + "    def parameters(self): ..."}
    assert found(UPSTREAM, {"app/new.py": net}) == []
    assert found(UPSTREAM, {"app/new.py": net}, release={}, old_fork=old_fork) == [
        "error missing-attribute parameters"
    ]


def test_one_dynamic_line_does_not_hide_a_lost_method(found):
    code = "class Job:\n    def load(self, key):\n        setattr(self, key, self.helper())\n"
    old_fork = {"app/new.py": code + "    def helper(self): ..."}
    assert found(UPSTREAM, {"app/new.py": code}, release={}, old_fork=old_fork) == [
        "error missing-attribute helper"
    ]


@pytest.mark.parametrize(
    "base", ["class Root:\n    def ping(self): ...\nclass Mid: ...", "class Root: ...\nclass Mid(Root): ..."]
)
def test_an_untouched_subclass_loses_what_the_stack_takes_from_its_bases(found, base):
    upstream = {
        "base.py": "class Root:\n    def ping(self): ...\nclass Mid(Root): ...",
        "leaf.py": "from base import Mid\nclass Leaf(Mid):\n    def go(self):\n        self.ping()",
    }
    assert found(upstream, {"base.py": base}) == ["error missing-attribute ping"]


GRAPH = {"graph.py": "class Graph:\n    def __init__(self):\n        self.row_width = 1"}
READER = {"reader.py": "def read(runner):\n    return runner.graph.row_width"}
RENAMED = {"graph.py": "class Graph:\n    def __init__(self):\n        self.width = 1"}


def test_an_attribute_that_upstream_renamed_has_vanished(found):
    assert found(GRAPH, READER, release=RENAMED) == ["error vanished-attribute row_width"]


@pytest.mark.parametrize(
    "also",
    [
        "class Other:\n    row_width = 2",
        "def f(library_object):\n    return library_object.row_width",
        "def f(parser):\n    parser.add_argument('--row-width')",
    ],
)
def test_it_has_not_vanished_while_anything_defines_it_or_upstream_uses_it(found, also):
    assert found(GRAPH, READER, release=RENAMED | {"other.py": also}) == []


def test_with_nothing_to_compare_an_unknown_receiver_is_left_alone(found):
    assert found(RENAMED, READER) == []


def test_upstreams_use_of_what_the_stack_renamed_is_a_warning(found):
    assert found(GRAPH | READER, RENAMED) == ["warning vanished-attribute row_width"]


def test_a_name_that_pydantic_reserves_is_taken_to_be_its_own(found):
    header = "from pydantic import BaseModel\nclass Config(BaseModel):\n    size: int\n"
    method = "    def given(self):\n        return self.model_fields_set, self.gone\n"
    assert found({"a.py": header}, {"a.py": header + method}) == ["warning missing-attribute gone"]


def test_what_a_library_base_may_give_is_a_warning_at_most(found):
    fork = worker("self.parameters(), self.gone", "torch.nn.Module")
    assert found(UPSTREAM, fork) == ["warning missing-attribute gone"]


def test_a_library_base_that_upstream_never_extends_leaves_a_warning(findings):
    (finding,) = findings(UPSTREAM, worker("self.reconnect()", "torch.rpc.Channel"))
    assert finding.severity == "warning"
    assert finding.message == 'Worker has no attribute "reconnect", unless torch.rpc.Channel gives it'


def test_under_such_a_base_a_method_that_the_previous_stack_had_is_an_error(found):
    old = worker("self.reconnect()", "torch.rpc.Channel", "    def reconnect(self): ...")
    new = worker("self.reconnect()", "torch.rpc.Channel")
    assert found(UPSTREAM, new, release={}, old_fork=old) == ["error missing-attribute reconnect"]


def test_a_class_that_is_loaded_by_name_may_use_its_hosts_attributes(found):
    fork = worker("self.parameters(), self.gone", "") | {"app/run.py": "EXTENSION = 'app.new.Worker'"}
    assert found(UPSTREAM, fork) == ["error missing-attribute gone"]


def test_a_subclass_in_a_file_that_cannot_be_parsed_may_give_the_attribute(found):
    upstream = UPSTREAM | {"app/sub.py": "class Sub(Base):\n    late = 1\n    print `Sub.late`"}
    assert found(upstream, {"app/use.py": "from app.base import Base\ndef f(x: Base):\n    x.late"}) == [
        "warning not-checked"
    ]


@pytest.mark.parametrize(
    "source",
    [
        "class Meta(type):\n    def has(cls, other): ...\n    def f(cls):\n        cls.has(1), cls.rows",
        "class Config:\n    def adjust(schema, model):\n        schema.pop('title'), schema.rows",
    ],
)
def test_a_first_parameter_is_not_always_the_class_or_its_instance(found, source):
    assert found(UPSTREAM, {"app/new.py": source}) == []
