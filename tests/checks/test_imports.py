import pytest

UPSTREAM = {
    "shop/__init__.py": "from .cart import total\nfrom . import cart\n",
    "shop/cart.py": """
        LIMIT = 3
        def total(): ...
        def _round(): ...
        def open_till():
            global till
            till = 1
    """,
    "shop/listed.py": "__all__ = ['shown']\nshown = hidden = 1\n",
    "shop/everything.py": "from shop.cart import *\nfrom shop.listed import *\n",
    "shop/wrapper.py": "from numpy import *\n",
    "shop/lazy.py": "def __getattr__(name):\n    return load(name)\n",
    "shop/few.py": """
        def __getattr__(name):
            if name in ("a", "b"):
                return 1
            raise AttributeError(name)
    """,
    "shop/made.py": "for n in 'ab':\n    globals()[f'{n}_rate'] = 1\n",
    "shop/fast.pyx": "",
    "shop/native.py": "from shop._built import speed\n",
    "shop/plain/tax.py": "def rate(): ...\n",
}


def guarded(handler):
    return f"try:\n    from shop.cart import gone\nexcept {handler}:\n    gone = None"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import shop.gone", "error missing-import shop.gone"),
        ("from shop.gone.deep import a", "error missing-import shop.gone.deep"),
        ("from .gone import *", "error missing-import shop.gone"),
        ("from shop import gone", "error missing-import gone"),
        ("from . import gone", "error missing-import gone"),
        ("from .plain.tax import gone", "error missing-import gone"),
        ("def later():\n    from shop.cart import gone as kept", "error missing-import gone"),
        ("from shop.everything import _round", "error missing-import _round"),
        ("from shop.everything import hidden", "error missing-import hidden"),
        ("from shop.few import c", "error missing-import c"),
        ("from shop.made import a_fee", "error missing-import a_fee"),
        (guarded("KeyError"), "error missing-import gone"),
        (guarded("Exception"), "warning missing-import gone"),
        (
            "try:\n    import yaml\nexcept ImportError:\n    import shop.gone",
            "error missing-import shop.gone",
        ),
        ("from shop.cart import *\ntotal(), gone()", "error undefined-name gone"),
        ("from shop import cart\ncart.gone", "error missing-module-attribute gone"),
        ("import shop.cart as c\nc.GONE = 1", "warning missing-module-attribute GONE"),
        ("def f():\n    import shop.cart\n    shop.cart.gone()", "error missing-module-attribute gone"),
    ],
)
def test_what_a_module_lacks_is_reported(found, code, expected):
    assert found(UPSTREAM, {"shop/new.py": code}) == [expected]


@pytest.mark.parametrize(
    "code",
    [
        "import numpy.anything\nfrom os import anything",
        "from shop import total, cart, listed\nfrom shop.cart import till\nfrom .plain import tax",
        "from shop.everything import total, shown\nfrom shop.listed import hidden",
        "from shop.wrapper import array\nfrom shop.lazy import anything\nfrom shop.few import a",
        "from shop.made import a_rate",
        "from shop.fast import anything\nfrom shop._built import other",
        guarded("ImportError"),
        "try:\n    from shop.gone import name\nexcept (OSError, ModuleNotFoundError):\n    name = None",
        "import unittest\ntry:\n    import shop.gone\nexcept ImportError:\n    raise unittest.SkipTest()",
        "from contextlib import suppress\nwith suppress(ImportError):\n    import shop.gone",
        "try:\n    from shop.cart import total\nexcept ImportError:\n    from shop.old import total",
        "from numpy import *\narray()",
        "from shop import cart\ncart.LIMIT = cart.__name__",
        "from shop import cart\nif hasattr(cart, 'gone'):\n    cart.gone()",
        "from shop import cart\ndef f(cart):\n    return cart.items_in, [cart.price for cart in ()]",
        "from shop import cart\nprices = [cart.price for cart in ()], lambda cart: cart.price",
    ],
)
def test_near_misses_pass(found, code):
    assert found(UPSTREAM, {"shop/new.py": code}) == []


@pytest.mark.parametrize("root", ["", "src/", "python/", "backend/", "libs/core/src/"])
def test_package_roots_are_found(found, root):
    upstream = {f"{root}shop/__init__.py": "", f"{root}shop/cart.py": "total = 1"}
    fork = {"tests/test_cart.py": "from shop.cart import total, gone"}
    assert found(upstream, fork) == ["error missing-import gone"]


@pytest.mark.parametrize("root", ["", "src/"])
def test_namespace_packages_are_followed(found, root):
    fork = {"tool.py": "from shop.cart import total, gone\nimport shop.lost"}
    assert found({f"{root}shop/cart.py": "total = 1"}, fork) == [
        "error missing-import gone",
        "error missing-import shop.lost",
    ]


def test_a_folder_or_script_that_shares_a_librarys_name_is_not_the_library(found):
    upstream = {"docker/build.py": "", "shop/__init__.py": "", "shop/yaml.py": ""}
    fork = {
        "shop/new.py": "import docker\nfrom docker import from_env\nfrom yaml import load\ndocker.errors",
        "examples/redis.py": "from redis import Redis",
    }
    assert found(upstream, fork) == []


def test_a_top_level_module_that_upstream_deleted_is_not_taken_for_a_library(found):
    fork = {"tool.py": "import helpers"}
    assert found({"helpers.py": ""}, fork, release={"helpers.py": None, "pkg/helpers.py": ""}) == [
        "error missing-import helpers"
    ]


def test_a_package_cannot_list_what_it_lacks(found):
    fork = {
        "shop/__init__.py": "from .cart import total\nfrom . import cart\n__all__ = ['total', 'lazy', 'gone']"
    }
    assert found(UPSTREAM, fork) == ["error undefined-name gone"]


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("from shop.cart import total", "error missing-import total"),
        ("from shop import cart\ncart.total()", "error missing-module-attribute total"),
        ("from shop.cart import *\ntotal()", "error undefined-name total"),
        ("from shop.all import total", "error missing-import total"),
    ],
)
def test_an_untouched_file_that_uses_what_the_stack_removed_is_reported(found, user, expected):
    upstream = {
        "shop/__init__.py": "",
        "shop/cart.py": "def total(): ...",
        "shop/all.py": "from .cart import *",
        "user.py": user,
    }
    assert found(upstream, {"shop/cart.py": "def amount(): ..."}) == [expected]


def test_an_untouched_file_that_imports_a_deleted_module_is_reported(found):
    upstream = {
        "shop/__init__.py": "",
        "shop/cart.py": "",
        "shop/user.py": "from . import cart",
        "a.py": "import shop.cart",
    }
    assert found(upstream, {"shop/cart.py": None}) == [
        "error missing-import shop.cart",
        "error missing-import cart",
    ]


def test_a_generated_module_may_be_reached_through_its_package(found):
    upstream = {"app/__init__.py": "", ".gitignore": "app/_version.py\n"}
    fork = {"app/new.py": "import app\napp._version.number, app._other"}
    assert found(upstream, fork) == ["error missing-module-attribute _other"]


def test_a_name_is_not_said_to_live_where_nothing_can_import_it(findings):
    upstream = {"app/__init__.py": "", "app/util.py": "", "one-off/job.py": "def launch(): ..."}
    (finding,) = findings(upstream, {"app/new.py": "from app.util import launch"})
    assert finding.moved_to is None
