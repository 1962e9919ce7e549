import pytest

LIBRARY = """
    import functools, typing, dataclasses, msgspec, torch, vendor

    def send(to, /, body, *, urgent=False): ...
    def spread(*items, **options): ...

    @functools.lru_cache(maxsize=None)
    @torch.compile(dynamic=True)
    def cached(a): ...

    @vendor.inject
    def injected(a): ...

    def traced(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)
        return wrapper

    def with_session(function):
        def wrapper(*args, **kwargs):
            return function("session", *args, **kwargs)
        return wrapper

    @traced
    def logged(a): ...

    @with_session
    def query(session): ...

    if torch.cuda:
        def either(a): ...
    else:
        def either(a, b): ...

    class Box:
        def __init__(self, size): ...
        def put(self, item): ...
        @classmethod
        def make(cls, size): ...
        @staticmethod
        def weigh(item): ...

    class Crate(Box):
        def put(self, item, label=None): ...

    @dataclasses.dataclass
    class Point:
        x: int
        count: typing.ClassVar[int] = 0
        tags: list = dataclasses.field(default_factory=list)
        cache: dict = dataclasses.field(init=False)

    @dataclasses.dataclass(kw_only=True)
    class Pixel(Point):
        colour: str

    class Request(msgspec.Struct):
        name: str

    class Upload(Request, kw_only=True):
        data: bytes = b""

    class Pair(typing.NamedTuple):
        left: int

    class Model(vendor.BaseModel):
        name: str
"""


def caller(code):
    return {"use.py": f"import lib\nfrom lib import *\n{code}"}


@pytest.mark.parametrize(
    ("code", "symbol"),
    [
        ("send(1, 2, 3)", "send"),
        ("lib.send(1)", "send"),
        ("send(1, 2, loud=True)", "loud"),
        ("send(1, 2, body=3)", "body"),
        ("send(to=1, body=2)", "to"),
        ("send(*[], loud=1, **{})", "loud"),
        ("cached(1, 2)", "cached"),
        ("logged()", "logged"),
        ("either(1, 2, 3)", "either"),
        ("Box()", "Box"),
        ("Crate(1, lid=2)", "lid"),
        ("Box(1).put(1, label=2)", "label"),
        ("Box.make(1, 2)", "make"),
        ("Box(1).weigh()", "weigh"),
        ("def f(box: Box):\n    box.put(1, 2, 3)", "put"),
        ("class Tin(Box):\n    def __init__(self):\n        super().__init__(1, lid=2)", "lid"),
        ("class Tin(Box):\n    def fill(self):\n        self.put()", "put"),
        ("Point()", "Point"),
        ("Point(1, count=2)", "count"),
        ("Point(1, cache={})", "cache"),
        ("Pixel(1, [], 'red')", "Pixel"),
        ("Upload('a', payload=b'')", "payload"),
        ("Pair(1, 2)", "Pair"),
    ],
)
def test_arguments_that_cannot_be_taken_are_an_error(found, code, symbol):
    assert found({"lib.py": LIBRARY}, caller(code)) == [f"error call-arguments {symbol}"]


@pytest.mark.parametrize(
    "code",
    [
        "send(1, body=2, urgent=True), send(*[]), send(1, **{}), spread(1, 2, any=3)",
        "injected(), query(), either(1), either(1, 2), Model(anything=1)",
        "Box.put(Box(1), 2), Box.make(1), Box(1).make(1), Box.weigh(1), Box.__init__(None, 1)",
        "def f(box: Box):\n    box.put(1, label=2)",
        "Point(1, []), Pixel(1, colour='red'), Upload('a', data=b''), Pair(left=1)",
        "import pytest\nwith pytest.raises(TypeError):\n    send()",
        "def f(send):\n    send()",
    ],
)
def test_near_misses_pass(found, code):
    assert found({"lib.py": LIBRARY}, caller(code)) == []


def test_the_manifest_can_vouch_for_a_decorator(found):
    assert found({"lib.py": LIBRARY}, caller("injected()"), decorators=("vendor.inject",)) == [
        "error call-arguments injected"
    ]


def test_an_untouched_caller_is_found_through_a_renamed_export(found):
    upstream = {
        "mail/__init__.py": "from .core import send as post",
        "mail/core.py": "def send(to): ...",
        "user.py": "import mail\nmail.post(1)",
    }
    assert found(upstream, {"mail/core.py": "def send(to, body=None): ..."}) == []
    assert found(upstream, {"mail/core.py": "def send(to, body): ..."}) == ["error call-arguments send"]


def test_an_untouched_caller_of_a_subclass_meets_the_changed_constructor(found):
    upstream = {
        "box.py": "class Box:\n    def __init__(self): ...",
        "crate.py": "import box\nclass Crate(box.Box): ...",
        "user.py": "from crate import Crate\nCrate()",
    }
    fork = {"box.py": "class Box:\n    def __init__(self, size): ..."}
    assert found(upstream, fork) == ["error call-arguments Crate"]


@pytest.mark.parametrize(
    "source",
    [
        "import pytest\ndef f(name): ...\nwith pytest.raises(TypeError):\n    class Model:\n        x = f()",
        "class Point: ...\nPoint.__init__ = lambda self, x: None\nPoint(x=1)",
    ],
)
def test_a_call_that_is_meant_to_fail_or_whose_constructor_is_replaced_is_left_alone(found, source):
    assert found({"app/__init__.py": ""}, {"app/new.py": source}) == []
