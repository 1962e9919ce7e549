"""Time `downstream` on three real projects, after checking that it gives the known answers.

Usage: bench_downstream SGLANG MILES TRACELENS NEMO_RL, each a git repository that is only read.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone

UPSTREAM = "python/pyproject.toml"
MILES_FILES = ("docker/Dockerfile", "docker/build.py", "requirements.txt")
MILES = {
    "pins": [
        {"file": "docker/Dockerfile", "line": "ARG SGLANG_IMAGE_TAG={base}"},
        {"file": "docker/Dockerfile", "line": "ARG SGLANG_BRANCH={branch}"},
        {"file": "docker/build.py", "line": '"SGLANG_IMAGE_TAG": "{base}-cu129",'},
    ],
    "assumptions": [
        {"name": marker, "file": UPSTREAM, "literal": marker}
        for marker in ("cuda-python>=13.0", "flashinfer_python[cu13]", "nvidia-cutlass-dsl[cu13]")
    ],
    "dependencies": {"upstream": UPSTREAM, "files": ["requirements.txt", "docker/Dockerfile"]},
}
NEMO_FILES = ("pyproject.toml", "uv.lock")


def show(repo: Path, commit: str, path: str) -> bytes:
    return subprocess.check_output(["git", "show", f"{commit}:{path}"], cwd=repo)


def export(repo: Path, commit: str, paths: Sequence[str], folder: Path) -> None:
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(show(repo, commit, path))


def project(folder: Path, base: str, downstream: dict[str, Any], patches: Sequence[str] = ()) -> Path:
    listed = [{"id": f"p{number}", "commit": commit} for number, commit in enumerate(patches)]
    stack = {"repo": "../sglang", "branch": "sglang-miles", "base": {"ref": base}, "patches": listed}
    folder.mkdir()
    (folder / "stack.yaml").write_text(json.dumps({**stack, "downstream": downstream}, indent=1))
    return folder


def check(name: str, folder: Path, new: str) -> tuple[Contender, Any]:
    command = [*PATCHSTACK, "downstream", "check", new, "--json"]
    answer = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    if "error" in answer:
        raise SystemExit(f"{name}: {answer['error']['message']}")
    return Contender(f"check, {name}", command, folder, ok=(0, 1)), answer


def expect(what: str, found: object, known: object) -> None:
    if found != known:
        raise SystemExit(f"{what}: got {found}, not {known}")
    print(f"as known: {what}")


def statuses(answer: Any) -> list[str]:
    return [row["status"] for row in answer["assumptions"]]


def miles_update(scratch: Path, miles: Path) -> Contender:
    folder, commit = project(scratch / "update", "v0.5.16", MILES), "040571374"
    command = [*PATCHSTACK, "downstream", "update", "v0.5.17", "--branch", "sglang-miles-v0.5.17"]
    update = Contender(
        "update, miles", command, folder, lambda: export(miles, f"{commit}^", MILES_FILES, folder)
    )
    update.prepare()
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    differing = [path for path in MILES_FILES if (folder / path).read_bytes() != show(miles, commit, path)]
    expect(f"files that differ from miles {commit}", differing, [])
    return update


def miles_checks(scratch: Path, miles: Path) -> list[Contender]:
    patches = git(scratch / "sglang", "rev-list", "--reverse", "v0.5.16..sglang-miles").split()
    folder = project(scratch / "miles", "v0.5.16", MILES, patches)
    export(miles, "31f1ca961", MILES_FILES, folder)
    newer, answer = check("miles at v0.5.18", folder, "v0.5.18")
    expect("markers at v0.5.18", statuses(answer), ["holds"] * 3)
    directions = {row["name"]: row.get("direction") for row in answer["dependencies"]}
    expect("flashinfer in miles", directions["flashinfer-python"], "downgrade")
    older, answer = check("miles at v0.5.12", folder, "v0.5.12")
    expect("markers at v0.5.12", statuses(answer), ["holds", "broken", "broken"])
    return [newer, older]


def tracelens_check(scratch: Path, tracelens: Path) -> Contender:
    tool = {"repo": str(tracelens), "path": "TraceLens/TraceUtils/kernel_shape_tool"}
    assumptions = [{**tool, "ref": ref} for ref in ("171dd747", "1" * 40)]
    folder = project(scratch / "tracelens", "v0.5.16", {"assumptions": assumptions})
    contender, answer = check("TraceLens", folder, "v0.5.17")
    expect("the shape tool", statuses(answer), ["broken", "unavailable"])
    return contender


def nemo_check(scratch: Path, nemo: Path) -> Contender:
    folder = project(
        scratch / "nemo", "v0.5.10", {"dependencies": {"upstream": UPSTREAM, "files": NEMO_FILES}}
    )
    export(nemo, "d25ce82d7", NEMO_FILES, folder)
    contender, answer = check("NeMo RL", folder, "v0.5.11")
    known = {
        *(("transformers", "new-conflict"), ("xgrammar", "conflict"), ("flashinfer-python", "conflict")),
        *(("torch", "resolved"), ("torchao", "changed"), ("easydict", "added"), ("kernels", "added")),
    }
    missing = known - {(row["name"], row["status"]) for row in answer["dependencies"]}
    expect("rows missing for NeMo RL", missing, set())
    return contender


def main(sglang: Path, miles: Path, tracelens: Path, nemo: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch_clone(sglang, scratch / "sglang")
        contenders = [
            # No other tool does this job, so the peer is the cost of starting.
            Contender("patchstack --version", [*PATCHSTACK, "--version"], scratch),
            miles_update(scratch, miles),
            *miles_checks(scratch, miles),
            tracelens_check(scratch, tracelens),
            nemo_check(scratch, nemo),
        ]
        compare("downstream", contenders)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        raise SystemExit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
