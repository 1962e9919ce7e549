"""The user's own work trees, where a branch that has to move is checked out."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from stack.errors import Refused
from stack.git.diffs import changes, many_changes
from stack.git.guard import run_guarded
from stack.git.objects import SUBMODULE, Entry, Oid
from stack.git.process import Git
from stack.git.refs import BRANCHES, RefChange
from stack.git.repo import Repo
from stack.text import some

# What editors, merge tools and Python leave lying around is nobody's work.
LITTER = ("*.orig", "*.pyc", ".*.sw?", "*~", ".DS_Store")


def checkouts_of(repo: Repo, ref: str) -> list[Path]:
    return [folder for folder, fields in _worktrees(repo).items() if f"branch {ref}" in fields]


def all_checkouts(repo: Repo) -> list[Path]:
    return [folder for folder, fields in _worktrees(repo).items() if "bare" not in fields]


def _worktrees(repo: Repo) -> dict[Path, list[str]]:
    found = {}
    for record in os.fsdecode(repo.git.run("worktree", "list", "--porcelain", "-z")).split("\0\0"):
        first, *fields = record.split("\0")
        folder = Path(first.removeprefix("worktree "))
        if first and folder.is_dir():
            found[folder] = fields
    return found


def switch(repo: Repo, branch: str) -> Path:
    """Switch the repository's own folder. Edits are refused, since they would pass for the branch's."""
    if repo.git.line("rev-parse", "--is-inside-work-tree") != "true":
        add = shlex.join(["git", "-C", str(repo.path), "worktree", "add", str(Path.cwd() / "edit"), branch])
        raise Refused(f"{repo.path} has no work tree", f"make one: {add}")
    has_files = git_path(repo.path, "index").exists()
    if has_files and _has_edits(repo.path):
        raise Refused(f"{repo.path} has uncommitted changes", "commit or stash them, and run this again")
    head = repo.find("HEAD") if has_files else None
    wanted = repo.find(BRANCHES + branch)
    if wanted and (files := in_the_way(repo, repo.path, head or repo.empty_tree, wanted)):
        raise Refused(
            f"{branch} would overwrite {some(files)} in {repo.path}, which git does not track",
            "move that away, and run this again",
        )
    repo.git.run("switch", "--quiet", "--no-guess", branch)
    return repo.path


def checkouts_to_update(repo: Repo, change: RefChange, soft: bool = False) -> list[Path]:
    """The work trees that must follow a branch. If one cannot without loss, the move is refused.

    No work tree follows a `soft` move.
    """
    if change.old == change.new or not change.ref.startswith(BRANCHES):
        return []
    branch = change.ref.removeprefix(BRANCHES)
    if _is_being_rebased(repo, change.ref):
        raise Refused(f"{branch} is in the middle of a git rebase", "finish or abort the rebase first")
    following = []
    for folder in checkouts_of(repo, change.ref):
        if change.new is None:
            raise Refused(
                f"{branch} would be deleted, but it is checked out in {folder}", _detach_command(folder)
            )
        old = repo.commit(change.old).tree if change.old else repo.empty_tree
        new = repo.commit(change.new).tree
        if soft or old == new or Git(folder).holds("diff-index", "--cached", "--quiet", new):
            continue
        if not _edits_are_the_change(repo, folder, old, new):
            _require_safe_update(repo, folder, branch, old, new)
        following.append(folder)
    return following


def _is_being_rebased(repo: Repo, ref: str) -> bool:
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        for file in repo.common_dir.glob(pattern):
            if os.fsdecode(file.read_bytes()).strip() == ref:
                return True
    return False


def _require_safe_update(repo: Repo, folder: Path, branch: str, old: Oid, new: Oid) -> None:
    detach = _detach_command(folder)
    if _has_edits(folder):
        raise Refused(
            f"{branch} is checked out in {folder}, which has uncommitted changes",
            f"commit or stash them, or leave the branch: {detach}",
        )
    if files := in_the_way(repo, folder, old, new):
        raise Refused(
            f"{branch} is checked out in {folder}, where untracked files are in the way: {some(files)}",
            f"move them, or leave the branch: {detach}",
        )
    if not can_update(folder, old, new):
        raise Refused(
            f"{branch} is checked out in {folder}, where untracked files or another git are in the way",
            f"move them, or leave the branch: {detach}",
        )


def _detach_command(folder: Path) -> str:
    return f"git -C {shlex.quote(str(folder))} switch --detach"


def _has_edits(folder: Path) -> bool:
    """A submodule that is only behind is no edit, and nothing here ever updates one."""
    return bool(Git(folder).run("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=all"))


def in_the_way(repo: Repo, folder: Path, old: Oid, new: Oid) -> list[str]:
    """The untracked files that checking out `new` would destroy. Git does not spare ignored files."""
    found = many_changes(repo, old, new)
    tracked = {change.path.casefold() for change in found if change.old and change.old.mode != SUBMODULE}
    blocking: list[Path] = []
    for change in found:
        if change.new and change.path.casefold() not in tracked:
            blocking += _blocking_files(repo, folder, change.path, change.new)
    names = {str(path.relative_to(folder)) for path in blocking}
    return sorted(name for name in names if name.casefold() not in tracked)


def _blocking_files(repo: Repo, folder: Path, name: str, entry: Entry) -> list[Path]:
    """The files on disk that have to go before `entry` can be written at `name`."""
    path = folder / name
    blocking = [folder / above for above in Path(name).parents if _is_file_or_link(folder / above)]
    if _is_file_or_link(path):
        if not (path.is_file() and path.read_bytes() == repo.content(entry)):
            blocking.append(path)
    elif entry.mode != SUBMODULE:
        blocking += filter(_is_file_or_link, path.rglob("*"))
    return blocking


def _is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or (path.exists() and not path.is_dir())


def moved_submodules(folder: Path) -> list[str]:
    """The submodules that are checked out at another commit than the index has."""
    if not (folder / ".gitmodules").is_file():
        return []
    listing = Git(folder).run("diff-files", "-0", "-z", "--diff-filter=M", "--ignore-submodules=dirty")
    fields = os.fsdecode(listing).split("\0")[:-1]
    rows = zip(fields[::2], fields[1::2], strict=True)
    return [path for header, path in rows if header.startswith(f":{SUBMODULE} ")]


def ignored_files(folder: Path) -> list[str]:
    """A folder that is ignored whole is one entry. Litter and caches are left out."""
    listing = Git(folder).run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = [Path(name) for name in os.fsdecode(listing).split("\0") if name]
    # Git also lists a folder that is not ignored itself, and holds only ignored files.
    parents: set[Path] = set()
    for path in paths:
        parents.update(path.parents)
    return [str(path) for path in paths if path not in parents and not _is_disposable(folder / path)]


def _is_disposable(path: Path) -> bool:
    return any(map(path.match, (*LITTER, "__pycache__"))) or (path / "CACHEDIR.TAG").is_file()


def can_update(folder: Path, old: Oid, new: Oid) -> bool:
    git = Git(folder)
    git.attempt("update-index", "-q", "--refresh")
    return not git.attempt("read-tree", "--dry-run", "-m", "-u", old, new).returncode


def _edits_are_the_change(repo: Repo, folder: Path, old: Oid, new: Oid) -> bool:
    """Whether the edits in a work tree are the very change from `old` to `new`, as after a fixup."""
    git = Git(folder)
    if git.holds("diff-files", "--quiet") or not git.holds("diff-index", "--cached", "--quiet", old):
        return False
    return repo.tree(snapshot(repo, folder, git_path(folder, "index"), untracked=False)) == repo.tree(new)


def update_checkout(repo: Repo, folder: Path, change: RefChange, force: bool = False) -> None:
    """Bring a work tree's index and files to where its branch now is."""
    new = change.new or repo.empty_tree
    old = change.old or repo.empty_tree
    trees = ["-m", old, new]
    if force or _edits_are_the_change(repo, folder, old, new):
        trees = ["--reset", new]
    run_guarded(repo, Git(folder), ("read-tree", "-u", *trees), [git_path(folder, "index.lock")])


def git_path(folder: Path, name: str) -> Path:
    return Path(Git(folder).line("rev-parse", "--path-format=absolute", "--git-path", name))


def read_checkout(repo: Repo, folder: Path) -> tuple[Oid, Oid]:
    """The trees that `git commit` and `git commit -a` would make. The index stays as it is."""
    index, copy = git_path(folder, "index"), repo.scratch / "staged-index"
    shutil.copy2(index, copy)
    staged = Git(folder).line("-c", "core.splitIndex=false", "write-tree", env={"GIT_INDEX_FILE": str(copy)})
    return Oid(staged), snapshot(repo, folder, index, untracked=False)


def stage_change(repo: Repo, folder: Path, old: Oid, new: Oid) -> None:
    """Stage the change from `old` to `new`, in the files where nothing is staged yet."""
    staged, _ = read_checkout(repo, folder)
    entries = {}
    for change in changes(repo, old, new):
        if repo.entry(staged, change.path) == change.old:
            entries[change.path] = change.new
    Git(folder).run("update-index", "-z", "--index-info", stdin=index_rows(repo, entries))
    Git(folder).attempt("update-index", "-q", "--refresh")


def index_rows(repo: Repo, entries: Mapping[str, Entry | None]) -> bytes:
    """The input of `update-index -z --index-info`."""
    gone = Entry("0", Oid("0" * repo.oid_length))
    rows = ("{} {}\t{}\0".format(*(entry or gone), path) for path, entry in entries.items())
    return os.fsencode("".join(rows))


def snapshot(repo: Repo, folder: Path, index: Path | None, untracked: bool) -> Oid:
    """The files in a folder as a tree, leaving its index as it is. A submodule counts as it is staged."""
    trees = snapshots(repo, folder, index)
    tracked = next(trees)
    return next(trees) if untracked else tracked


def snapshots(repo: Repo, folder: Path, index: Path | None) -> Iterator[Oid]:
    """As `snapshot`: the tracked files, and then all of them."""
    copy = repo.scratch / "snapshot-index"
    copy.unlink(missing_ok=True)
    if index and index.exists():
        # Git compares the index's own time with its entries' to notice very recent edits.
        shutil.copy2(index, copy)
    env = {"GIT_INDEX_FILE": str(copy)}
    git = Git(folder)
    plain = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]
    excluded = []
    if index:
        excluded = [f":(exclude,literal){path}" for path in moved_submodules(folder)]
    else:
        plain += [f"--git-dir={repo.common_dir}", "--work-tree=."]
    git.run(*plain, "add", "--update", "--", *excluded, env=env)
    tree = Oid(git.line(*plain, "write-tree", env=env))
    yield tree
    skip = [f"--exclude={pattern}" for pattern in LITTER]
    if others := git.run(*plain, "ls-files", "-z", "--others", "--exclude-standard", *skip, env=env):
        git.run(*plain, "update-index", "--add", "--replace", "-z", "--stdin", stdin=others, env=env)
        tree = Oid(git.line(*plain, "write-tree", env=env))
    yield tree
