import runpy
import zipfile

from huggingface_hub import SpaceCard


def test_assembled_space_has_required_files(tmp_path, pytestconfig):
    root = pytestconfig.rootpath
    (stale_wheel := tmp_path / "hf_kg-0.0.1-py3-none-any.whl").touch()
    runpy.run_path(str(root / "spaces/assemble.py"))["assemble_space"](tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    assert wheel != stale_wheel
    expected_names = {"app.py", "README.md", "Dockerfile", "constraints.txt", wheel.name}
    assert {path.name for path in tmp_path.glob("[!.]*")} == expected_names

    package_files = [*(root / "hf_kg/app").glob("*.*"), *(root / "hf_kg/hub/starters").glob("*/*")]
    with zipfile.ZipFile(wheel) as archive:
        assert {path.relative_to(root).as_posix() for path in package_files} <= set(archive.namelist())

    card = SpaceCard.load(tmp_path / "README.md").data
    assert card.sdk == "docker"
    assert f"EXPOSE {card.app_port}\n" in (tmp_path / "Dockerfile").read_text(encoding="utf-8")
