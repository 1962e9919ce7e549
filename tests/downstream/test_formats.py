import functools

import pytest
from packaging.requirements import Requirement

from stack.downstream import timeout
from stack.downstream.formats.load import load
from stack.downstream.textfile import MAX_FILE_BYTES, read_from_folder
from stack.errors import BadInput
from stack.manifest.fields import Position
from tests.support.story import write_files

SAMPLES = {
    "requirements.txt": (
        """
        --index-url https://example.com/simple

          a == 1  # it's pinned
        b[x]>=2 ; os_name == 'posix' \\
            --hash=sha256:00
        -e .
        ./wheels/c-1-py3-none-any.whl
        git+https://example.com/d.git#egg=d
        """,
        [("a==1", 3), ('b[x]>=2; os_name == "posix"', 4), ("c==1", 7)],
    ),
    "pyproject.toml": (
        """
        # "a==1" isn't here
        [project]
        dependencies = [
          'a==1',  # "b>=2"

          " b>=2 ",
        ]
        [ tool . "uv" ]
        override-dependencies = ['''a==1''']
        [dependency-groups]
        dev = [{include-group = "x"}, "c; os_name == \\"nt\\""]
        """,
        [("a==1", 4), ("b>=2", 6), ("a==1", 9), ('c; os_name == "nt"', 11)],
    ),
    "Dockerfile.gpu": (
        """
        # RUN pip install comment==1, which isn't run
        ARG B="2.0"
        ENV C 3
        RUN [ "$X" == 1 ] && python3 -m pip install -U a==1 \\
            # it's needed
            "b[x]==${B}" 'range>=1' c==$C>/dev/null && echo not==1
        RUN apt install apt==1; uv pip install --config-settings=k==v d==4; python -c "x==1"
        RUN bash -lc "pip install e==5" && pip install unknown==$NOWHERE
        RUN ["pip", "install", "f==6", "g==7"]
        RUN <<END
        pip3 install "h==8; os_name == 'posix'"
        END
        """,
        [
            *(("a==1", 4), ("b[x]==2.0", 6), ("range>=1", 6), ("c==3", 6), ("d==4", 7), ("e==5", 8)),
            *(("f==6", 9), ("g==7", 9)),
            ('h==8; os_name == "posix"', 11),
        ],
    ),
    "uv.toml": (
        """
        override-dependencies = ["a==1", {package = {name = "x"}, dependencies = ["b<2"]}]
        build-constraint-dependencies = ["only-for-builds==1"]
        pip.upgrade-package = ["c<3"]
        [[dependency-metadata]]
        name = "x"
        requires-dist = ["d<4"]
        """,
        [("a==1", 1), ("b<2", 1), ("c<3", 3), ("d<4", 6)],
    ),
    "pylock.gpu.toml": (
        'lock-version = "1.0"\n[[packages]]\nname = "a"\nversion = "1"\n[[packages.wheels]]\nname = "x"\n',
        [("a==1", 2)],
    ),
    "uv.lock": (
        'version = 1\n[[package]]\nname = "me"\n[[package]]\nname = "a"\nversion = "1"\n',
        [("a==1", 4)],
    ),
}
SAVED = {
    "clean": lambda text: text.encode(),
    "CRLF and a BOM": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "stray spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "Latin-1": lambda text: text.encode() + b"# caf\xe9",
}


def read(folder, name):
    return load(name, Position("stack.yaml", 1), functools.partial(read_from_folder, folder))


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_files_as_people_save_them(tmp_path, name, way):
    text, expected = SAMPLES[name]
    write_files(tmp_path, {name: text})
    write_files(tmp_path, {name: SAVED[way]((tmp_path / name).read_text())})
    assert [(str(entry.requirement), entry.place.line) for entry in read(tmp_path, name).entries] == expected


def test_includes_are_followed_once(tmp_path):
    write_files(tmp_path, {"a.txt": "-r more/b.txt\na==1", "more/b.txt": "--constraint=../a.txt\nb==1"})
    assert [entry.place for entry in read(tmp_path, "a.txt").entries] == [
        Position("more/b.txt", 2),
        Position("a.txt", 2),
    ]


def test_what_cannot_be_judged_is_said(tmp_path):
    write_files(tmp_path, {"Dockerfile": "RUN pip install a==$A b==$(cat version)"})
    assert [note.split()[1] for note in read(tmp_path, "Dockerfile").notes] == ["a==$A", "b==$(cat"]
    write_files(tmp_path, {"uv.lock": ""})
    assert read(tmp_path, "uv.lock").notes == ["uv.lock is empty"]


INSTALLS = {
    'RUN pip install "a<2" b\\>=1 c"~=1.2" \'d!=3\'>/dev/null 2>&1': ["a<2", "b>=1", "c~=1.2", "d!=3"],
    'RUN --mount=type=cache,target=/x ["python","-mpip","install",\\\n "a>=1,<2"]': ["a<2,>=1"],
    """RUN ["sh", "-c", "pip install 'a<2' && pip install \\"b>1\\""]""": ["a<2", "b>1"],
    'ARG WANTED="a>=1 b<2"\nRUN pip install -i $INDEX $WANTED > $LOG': ["a>=1", "b<2"],
    "RUN uv pip install -P 'a<2' app[gpu] && uv tool install apart==1": ["a<2", "app[gpu]"],
    "RUN if [ $X ]; then V=1; else V=2; fi; pip install a==$V": ["a==2", "a==1"],
    "RUN conda install -y -c forge forge::a=1.26 'b<2'": ["a==1.26.*", "b<2"],
    "RUN pip install https://x.test/a-1.0%2Bcu12-py3-none-any.whl /w/b-*.whl": ["a==1.0+cu12"],
    "RUN conda create -n app 'a 1.26.*' && mamba update b=2": ["a==1.26.*", "b==2.*"],
    "RUN uv run --with 'a>1,<2,b[x,y]<3' --with=c==1 make.py sync d==4": ["a>1,<2", "b[x,y]<3", "c==1"],
    "RUN pip wheel -w /w 'a<2' && pipenv install b==1 && uv sync --frozen -P 'c<3'": ["a<2", "b==1", "c<3"],
    'P="a<2"\nP+=" b==1"\npip install $P': ["a<2", "b==1"],
    "RUN echo 'a<2' >> /constraints.txt && pip install -c /constraints.txt": ["a<2"],
    "COPY <<END /requirements.txt\na<2 # why\nEND\nRUN pip install -r /requirements.txt": ["a<2"],
}


@pytest.mark.parametrize("text", INSTALLS)
def test_every_bound_in_a_dockerfile_counts(tmp_path, text):
    write_files(tmp_path, {"Dockerfile": text.encode()})
    found = read(tmp_path, "Dockerfile")
    assert [entry.requirement for entry in found.entries] == list(map(Requirement, INSTALLS[text]))
    assert not found.notes and not found.elsewhere


UNREAD = {
    "RUN poetry add a@1.26": "a@1.26",
    "RUN poetry add a@^1": "a@^1",
    "RUN conda install 'a 1.2|1.3'": "a 1.2|1.3",
    "RUN conda env update -f env.yml": "environment files",
    "RUN uv pip sync --python 3.12 r.txt": "r.txt",
    "RUN pip-sync r.txt": "r.txt",
    "RUN uv run --with-requirements r.txt make.py": "r.txt",
}


@pytest.mark.parametrize("text", UNREAD)
def test_an_install_that_cannot_be_read_is_named(tmp_path, text):
    write_files(tmp_path, {"Dockerfile": f"RUN pip install b\n{text}"})
    found = read(tmp_path, "Dockerfile")
    (note,) = [*found.notes, *(other.note for other in found.elsewhere)]
    assert UNREAD[text] in note


def test_slips_that_uv_forgives_are_read_as_uv_reads_them(tmp_path):
    meant = {
        "a2>=1<2": "a2>=1,<2",
        "a>=1.9.*": "a>=1.9",
        "a!=~5.0": "a!=5.0.*",
        "a!=3.0*": "a!=3.0.*",
        "a>='2.7'; os_name=='nt'": "a>=2.7; os_name=='nt'",
        "a @ https://x.test/a.zip; os_name == 'nt'": "a @ https://x.test/a.zip ; os_name == 'nt'",
    }
    write_files(tmp_path, {"r.txt": "\n".join(meant)})
    found = [entry.requirement for entry in read(tmp_path, "r.txt").entries]
    assert found == list(map(Requirement, meant.values()))


BAD = {
    "newer lock": ("pylock.toml", 'lock-version = "2.0"', "lock-version 2.0"),
    "single equals": ("r.txt", "a==1\nb=2", "r.txt:2: cannot parse"),
    "quoted": ("r.txt", '"a==1"', "remove the quotes"),
    "invisible": ("r.txt", "a\u200b==1", "\\u200b"),
    "include": ("r.txt", "\n-r gone.txt", "r.txt:2: there is no file gone.txt"),
    "long": ("r.txt", "a" * 3000, "longer than"),
    "deep marker": ("r.txt", "a; " + "(" * 1900, "r.txt:1: cannot parse"),
    "docker": ("Dockerfile", "\nRUN pip install a==one", "Dockerfile:2: cannot parse"),
    "toml": ("p.toml", "[project]\ndependencies = [a]", "p.toml:2: not valid TOML"),
    "not a list": (
        "p.toml",
        '[project]\ndependencies = "a"',
        "p.toml:2: project.dependencies must be a list",
    ),
    "not a string": ("p.toml", "[project]\ndependencies = [1]", "p.toml:2: project.dependencies holds 1"),
    "deep toml": ("p.toml", "a = " + "[" * 5000, "p.toml:1"),
    "long key": ("p.toml", "\n" + "a." * 500 + "a = 1", "p.toml:2: a key has more than"),
    "no-break space": ("p.toml", "a\xa0= 1", "\\xa0"),
    "many": ("r.txt", "a\n" * 20_001, "r.txt:20001: more than"),
    "poetry": ("p.toml", '[tool.poetry.dependencies]\na = "^1"', "list poetry.lock"),
    "code": ("setup.py", "", "cannot read requirements from"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_names_its_cause(tmp_path, case):
    name, text, message = BAD[case]
    write_files(tmp_path, {name: text.encode()})
    with pytest.raises(BadInput) as caught:
        read(tmp_path, name)
    assert message in f"{caught.value.message} {caught.value.hint}"


def test_variables_that_double_stay_small(tmp_path):
    doubling = "ARG A=x\n" + "ARG A=$A$A\n" * 60
    write_files(tmp_path, {"Dockerfile": doubling + "RUN pip install a==1"})
    assert [entry.name for entry in read(tmp_path, "Dockerfile").entries] == ["a"]


def test_a_file_that_takes_too_long_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(timeout, "PARSE_SECONDS", 0.05)
    write_files(tmp_path, {"p.toml": "x = [" + "{a = 1}, " * 1_000_000 + "]"})
    with pytest.raises(BadInput, match="gave up on reading p"):
        read(tmp_path, "p.toml")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "uv.lock").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(BadInput, match="larger than"):
        read(tmp_path, "uv.lock")
