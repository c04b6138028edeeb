"""The manual names all that the program has."""

import re

from support.sandbox import SOURCE


def test_every_command_and_option_is_in_the_manual_and_the_man_page(box):
    texts = [
        (SOURCE / "docs" / name).read_text().replace("\\-", "-")
        for name in ("commands.md", "cuenv.1")
    ]
    commands = re.findall(r"^  ([a-z]+) ", box.succeed("--help").stdout, re.M)
    assert {"run", "check", "inspect"} <= set(commands)
    words = set(commands)
    for command in commands:
        words.update(re.findall(r"^ +(--[a-z-]+)", box.succeed(command, "--help").stdout, re.M))
    assert {"--gpu", "--json", "--dry-run"} <= words
    assert [word for word in words for text in texts if word not in text] == []


def test_every_key_and_finding_is_documented(box):
    for text, page in [
        ("[profiles.p]\nzzz = 1", "profiles.md"),
        ('[profiles.p]\nignore = ["zzz"]', "findings.md"),
    ]:
        box.write("cuenv.toml", text)
        names = box.cuenv("check").stderr.strip().split(": ")[-1].split(", ")
        manual = (SOURCE / "docs" / page).read_text()
        assert len(names) > 15 and [name for name in names if f"`{name}`" not in manual] == []


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / target
        for page in [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    ]
    assert set(SOURCE.glob("docs/*.md")) <= set(links)
    assert [link for link in links if not link.exists()] == []
