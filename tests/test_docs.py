"""The commands in the README and the guide run as written, and the links in all pages lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_commands_run_as_written(page, spark, cli, tmp_path, monkeypatch):
    """Blocks marked `console` install or submit, which .ci/run does itself."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conf").symlink_to(ROOT / "conf")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    for language, block in blocks:
        if language == "python":
            # The shared JVM started in another folder, against which Spark resolves relative paths.
            exec(block.replace('read.parquet("', f'read.parquet("{tmp_path}/'), {})
            continue
        for line in block.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "affinity":
                outcome = cli(*arguments)
                assert outcome.code == 0, f"{line}\n{outcome.err}"
            else:
                subprocess.run(["bash", "-c", line], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
