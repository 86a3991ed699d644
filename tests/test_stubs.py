"""The extension's stubs say what it has."""

import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

from foldwise import _core


def test_stubs_match_the_extension(tmp_path):
    pytest.importorskip("mypy")
    package = Path(_core.__file__).parent
    submodules = {name for name, value in vars(_core).items() if isinstance(value, ModuleType)}
    assert {stub.stem for stub in package.glob("_core/*.pyi")} == {"__init__", *submodules}
    assert (package / "py.typed").exists()

    # PyO3 gives each module an __all__, and makes each submodule an attribute.
    (tmp_path / "allowed").write_text("\n".join([r".*\.__all__", *(f"foldwise._core.{name}" for name in submodules)]))
    # The extension has names and defaults to compare but no types, so those need not be read.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nfollow_imports = skip\n[mypy-numpy.*]\nfollow_imports_for_stubs = true\n"
    )
    options = ["--concise", "--allowlist=allowed", "--mypy-config-file=mypy.ini"]
    run = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "foldwise._core", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
