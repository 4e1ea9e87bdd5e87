import json
import signal
import subprocess
import sys

import pytest

from hf_kg import InputError
from hf_kg.common.files import atomic_write
from hf_kg.common.files.manifest import hash_file


def write_directory(target, files, **options):
    with atomic_write(target, **options) as directory:
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)


def read_directory(directory):
    return {str(path.relative_to(directory)): path.read_text() for path in directory.rglob("[!.]*") if path.is_file()}


def test_failed_write_keeps_the_old_file_and_leaves_no_temporary_file(tmp_path):
    (target := tmp_path / "out.txt").write_text("old")
    with pytest.raises(RuntimeError), atomic_write(target) as temporary_path:
        temporary_path.write_text("partial")
        raise RuntimeError
    assert target.read_text() == "old" and list(tmp_path.iterdir()) == [target]


def test_rewrite_deletes_stale_files_and_keeps_user_files(tmp_path):
    write_directory(tmp_path, {"train/a": "1", "train/b": "1", "test/c": "1"})
    (tmp_path / "train/notes").write_text("user data")
    write_directory(tmp_path, {"train/a": "2"})
    assert read_directory(tmp_path) == {"train/a": "2", "train/notes": "user data"}
    assert not (tmp_path / "test").exists()


@pytest.mark.parametrize("name", ["replaced", "stale", "new"])
def test_modified_or_untracked_file_aborts_write(tmp_path, name):
    write_directory(tmp_path, {"other": "1", "replaced": "1", "stale": "1"})
    (tmp_path / name).write_text("user data")
    expected = read_directory(tmp_path)
    with pytest.raises(InputError, match=name):
        write_directory(tmp_path, {"other": "2", "replaced": "2", "new": "2"})
    assert read_directory(tmp_path) == expected


def test_outputs_of_another_kind_are_kept(tmp_path):
    write_directory(tmp_path, {"weights": "1"}, kind="model")
    write_directory(tmp_path, {"train": "1"})
    assert read_directory(tmp_path).keys() == {"weights", "train"}


def test_previous_output_globs_apply_only_without_a_manifest(tmp_path):
    (tmp_path / "a.txt").write_text("0")
    write_directory(tmp_path, {"a.txt": "1"}, previous_output_globs=["*.txt"])
    (tmp_path / "a.txt").write_text("user data")
    with pytest.raises(InputError, match="modified"):
        write_directory(tmp_path, {"a.txt": "2"}, previous_output_globs=["*.txt"])


def test_overwrite_never_replaces_an_input(tmp_path):
    write_directory(tmp_path / "out", {"a": "1"})
    (link := tmp_path / "link").symlink_to(tmp_path / "out/a")
    with pytest.raises(InputError, match="replace an input"):
        write_directory(tmp_path / "out", {"b": "2"}, inputs=[link], overwrite=True)


def test_manifest_cannot_name_a_file_outside_its_directory(tmp_path):
    (notes := tmp_path / "notes").write_text("user data")
    write_directory(output := tmp_path / "out", {"a": "1"})
    (manifest,) = output.glob(".*")
    manifest.write_text(json.dumps({"format_version": 1, "files": [["../notes", hash_file(notes)]]}))
    write_directory(output, {"b": "1"})
    assert notes.read_text() == "user data"


def test_interrupted_commit_does_not_block_the_next_run(tmp_path, monkeypatch):
    write_directory(tmp_path, {"a": "1", "b": "1"})

    def interrupt_after_first_file(*_):
        if "2" in [(tmp_path / name).read_text() for name in "ab"]:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("shutil.copymode", interrupt_after_first_file)
        write_directory(tmp_path, {"a": "2", "b": "2"})
    assert sorted(read_directory(tmp_path).values()) == ["1", "2"]
    write_directory(tmp_path, {"a": "3", "b": "3"})
    assert read_directory(tmp_path) == {"a": "3", "b": "3"}


def test_replaced_files_keep_their_mode(tmp_path):
    write_directory(tmp_path, {"a": "1"})
    (path := tmp_path / "a").chmod(0o600)
    write_directory(tmp_path, {"a": "2"})
    with atomic_write(path) as temporary_path:
        temporary_path.write_text("3")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("3", 0o600)


def test_file_descriptor_is_appended_to(tmp_path):
    with (log := tmp_path / "log").open("a") as file:
        print("earlier", file=file, flush=True)
        with atomic_write(f"/dev/fd/{file.fileno()}") as temporary_path:
            temporary_path.write_text("later")
    assert log.read_text() == "earlier\nlater"


BLOCKED_WRITER_SCRIPT = """
import sys
from hf_kg.common.files import atomic_write

with atomic_write(sys.argv[1]) as temporary_path:
    temporary_path.write_text("partial")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_terminated_writer_leaves_no_temporary_data(tmp_path, signal_number):
    command = [sys.executable, "-c", BLOCKED_WRITER_SCRIPT, tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_directory(tmp_path / "other", {"a": "1"})
        assert list(tmp_path.glob(".*/*/out")), "a running writer's data must stay"
        process.send_signal(signal_number)
        assert process.wait() == -signal_number
    if signal_number == signal.SIGKILL:
        write_directory(tmp_path / "another", {"a": "1"})
    assert not list(tmp_path.glob(".*"))
