import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from algebra import load_group
from algebra.store import cache, entries
from tests.helpers import ROOT, invoke, invoke_json, refusal


def _entry(text, kind="groups"):
    return cache.entry_path(kind, load_group(text).hash)


def test_a_group_is_built_once_and_reads_back_the_same(empty_cache, monkeypatch):
    built = load_group("SL(2,3)")
    members = built.subgroups.members
    monkeypatch.setattr(entries, "build_theory", None)
    monkeypatch.setattr("algebra.verified.find_subgroups", None)
    read = load_group("24,3")
    assert np.array_equal(read.basis, built.basis) and np.array_equal(read.subgroups.members, members)
    assert all(np.array_equal(x.matrices, y.matrices) for x, y in zip(read.irreps, built.irreps, strict=True))
    with h5py.File(_entry("24,3"), locking=False) as file:
        assert np.array_equal(file["table"], built.table)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b"irrepscope 1", b"irrepscope 9"),
        lambda data: data[:400] + b"x" + data[401:],
        lambda data: _entry("8,4").read_bytes(),
    ],
)
def test_a_damaged_entry_is_rebuilt(empty_cache, damage):
    path = _entry("8,3")
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert load_group("8,3").irreps[-1].indicator == 1
    assert path.read_bytes() == whole


def test_a_newer_format_is_refused_and_left_alone(empty_cache, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(cache, "FORMAT", 2)
        path = _entry("8,3")
    stored = path.read_bytes()
    assert "upgrade" in refusal("group", "8,3")
    assert "upgrade" in refusal("cache", "check")
    assert path.read_bytes() == stored


def test_a_full_disk_leaves_no_entry(empty_cache, monkeypatch):
    def fill(path, data, write=Path.write_bytes):
        write(path, data[:1000])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert invoke_json("group", "S4")["classes"] == 5
    assert "No space left" in refusal("cache", "build", "S4")
    assert list(empty_cache.glob("*/*")) == []


def test_a_read_only_cache_serves_old_groups_and_new_ones(empty_cache, monkeypatch):
    load_group("8,3")

    def deny(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "write_bytes", deny)
    assert load_group("8,3").cache_error is None
    assert invoke_json("pair", "27,3", "27,4")["verdict"] == "matched"


def test_a_kill_in_mid_write_leaves_no_entry(empty_cache):
    script = (
        "import os, pathlib, algebra\n"
        "def die(path, data, write=pathlib.Path.write_bytes): write(path, data[:3000]); os._exit(9)\n"
        "pathlib.Path.write_bytes = die\n"
        "algebra.load_group('S4')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 9
    (partial,) = empty_cache.glob("groups/*")
    assert invoke_json("cache", "list")["groups"] == []
    os.utime(partial, (0, 0))
    invoke("cache", "check")
    assert not partial.exists()


def test_concurrent_builders(empty_cache):
    command = [sys.executable, "-m", "verify", "cache", "build", "--orders", "24", "--subgroups"]
    builders = [subprocess.Popen(command, cwd=ROOT) for _ in range(3)]
    assert [builder.wait() for builder in builders] == [0, 0, 0]
    assert "30 of 30" in invoke("cache", "check", "--workers", 1).stdout
    assert [x["id"] for x in invoke_json("cache", "list")["groups"]] == [[24, index] for index in range(1, 16)]


def test_check_finds_false_mathematics_under_a_true_hash(empty_cache):
    path = _entry("S4")
    stored = cache.read_entry(path)
    cache.write_entry(path, stored | {"characters": stored["characters"][:, [0, 2, 1, 3, 4]]})
    shutil.copy(_entry("S3"), path.with_name("other.h5"))
    output = invoke("cache", "check", "--workers", 1, status=1).stdout
    assert "orthogonality" in output and "another group" in output
    assert not path.exists()


@pytest.mark.parametrize(
    ("kind", "name", "spoil", "fault"),
    [
        ("groups", "class_of", lambda x: x[::-1], "conjugacy classes are wrong"),
        ("groups", "id", lambda x: np.array([6, 1, *x[2:]]), "another order"),
        ("groups", "id", lambda x: np.array([8, 4, *x[2:]]), "relator"),
        ("groups", "values", lambda x: np.vstack([x, x]), "each value only once"),
        ("groups", "monomials", lambda x: x + 2, "outside its matrix"),
        ("subgroups", "sizes", np.ones_like, "alone in its class"),
    ],
)
def test_check_holds_each_stored_array_to_its_law(empty_cache, kind, name, spoil, fault):
    assert len(load_group("8,3").subgroups) == 8
    stored = cache.read_entry(path := _entry("8,3", kind))
    cache.write_entry(path, stored | {name: spoil(stored[name])})
    assert fault in invoke("cache", "check", "--workers", 1, status=1).stdout


def test_check_removes_a_truncated_entry(empty_cache):
    (path := _entry("8,3")).write_bytes(b"")
    assert "truncated" in invoke("cache", "check", "--workers", 1, status=1).stdout
    assert not path.exists()
