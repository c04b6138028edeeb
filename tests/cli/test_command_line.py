"""The command line is easy to guess: no need for `--`, examples first, and help with slips."""

import re
import shlex

import pytest

from support import cuda, python
from support.sandbox import CUENV, SOURCE, let_files_settle

SHOW = ("sh", "-c", 'echo "$CUENV_PROFILE:$*"', "-")


@pytest.fixture
def project(box):
    profiles = "".join(f'[profiles.{name}]\ngpu = "off"\n' for name in ("main", "other"))
    box.write("cuenv.toml", 'default = "main"\n' + profiles)
    return box


@pytest.mark.parametrize(
    "before, after, printed",
    [
        ("", "", "main:"),
        ("other", "a", "other:a"),
        ("--fresh", "--gpu 0 --force --help", "main:--gpu 0 --force --help"),
        ("--gpu off other --isolation=path", "-V", "other:-V"),
        ("", "-- a", "main:-- a"),
        ("other", "a -- b", "other:a -- b"),
        ("other --", "-- b", "other:-- b"),
        ("--", "other", "main:other"),
        ("'' --", "", "main:"),
    ],
)
def test_the_first_word_is_a_profile_if_there_is_one_else_the_command(
    project, before, after, printed
):
    let_files_settle()
    for _cold_then_warm in range(2):
        result = project.succeed("run", *shlex.split(before), *SHOW, *after.split())
        assert (result.stdout, result.stderr) == (printed + "\n", "")


@pytest.mark.parametrize("file", ["cuenv.toml", "../home/.config/cuenv/profiles/echo.toml"])
def test_a_new_profile_takes_its_name_from_a_command_that_has_been_run(project, file):
    let_files_settle()
    assert project.succeed("run", "echo", "echo", "a").stdout == "echo a\n"
    assert project.succeed("run", "--", "echo", "echo", "a").stdout == "echo a\n"
    kept = (project.project / "cuenv.toml").read_text()
    section = kept + "[profiles.echo]\n" if file == "cuenv.toml" else ""
    written = project.write(file, section + 'gpu = "off"\n')
    let_files_settle()
    assert project.succeed("run", "--", "echo", "echo", "a").stdout == "echo a\n"
    assert project.succeed("run", "echo", "echo", "a").stdout == "a\n"
    written.unlink()
    project.write("cuenv.toml", kept)
    assert project.succeed("run", "echo", "echo", "a").stdout == "echo a\n"


@pytest.mark.parametrize("profile", [[], ["other"]])
def test_a_warm_launch_without_dashes_reads_no_profile(project, profile):
    let_files_settle()
    project.succeed("run", *profile, "true")
    result = project.bare("strace", "-e", "trace=openat", CUENV, "run", *profile, "true")
    if "ptrace" in result.stderr.lower():
        pytest.skip("strace cannot trace here")
    assert "launches" in result.stderr and "cuenv.toml" not in result.stderr


def test_options_after_a_profile_still_say_where_it_is(project):
    away = {"cwd": project.home}
    assert project.check("other", "--project", project.project, **away)["profile"] == "other"
    result = project.succeed("run", "other", "--project", project.project, *SHOW, **away)
    assert result.stdout == "other:\n"
    assert project.succeed("run", "echo", "--project", "x").stdout == "--project x\n"


def test_a_command_that_has_been_run_does_not_hide_another_projects_profile(project):
    project.write("away/cuenv.toml", '[profiles.echo]\ngpu = "off"\n')
    let_files_settle()
    assert project.succeed("run", "echo", "a").stdout == "a\n"
    assert project.succeed("run", "echo", "--project", "away", *SHOW).stdout == "echo:\n"


@pytest.mark.parametrize(
    "words", ["check true --for A100", "install true --dry-run", "fix true --yes"]
)
def test_an_option_after_the_command_is_not_passed_over_in_silence(project, words):
    command, _, option, *_ = words.split()
    result = project.cuenv(*words.split())
    assert result.returncode == 2 and f"{option} follows the command true" in result.stderr
    assert project.check("--", *words.split()[1:])["ok"]


@pytest.mark.parametrize(
    "inner, profile", [("", "main"), ("other", "other"), ("--fresh other", "other")]
)
def test_a_cuenv_in_a_job_script_needs_no_dashes(project, venv, inner, profile):
    project.env["PATH"] = f"{CUENV.parent}:/usr/bin:/bin"
    files = cuda.wheels(venv.site)
    python.torch(venv, files)
    files["cublas"].unlink()
    project.write("train.py", "import torch")
    project.write("job.sh", f"#!/bin/sh\ncuenv run {inner} {venv.python} train.py\n", True)
    report = project.check("./job.sh")
    assert (report["profile"], report["python"]) == (profile, str(venv.python))
    assert report.codes("error") == {"missing-library"}


@pytest.mark.parametrize(
    "words, status, advice",
    [
        ("docter", 2, 'did you mean "doctor"?'),
        ("--verison", 2, 'did you mean "--version"?'),
        ("sha256sum a", 2, "did you mean `cuenv run sha256sum a`?"),
        ("run mian true", 127, 'did you mean "main"?'),
        ("run tf231 -- true", 125, 'did you mean "tf213"?'),
        ("check ohter", 2, 'did you mean "other"?'),
        ("check ohter --json", 2, 'did you mean "other"?'),
        ("install cuda142", 2, 'did you mean "cuda124"?'),
        ("run --gpus off true", 125, 'did you mean "--gpu"?'),
        ("run main --frsh -- true", 125, 'did you mean "--fresh"?'),
        ("check --gpu=optinal", 2, 'did you mean "optional"?'),
        ("doctor --markdwon", 2, 'did you mean "--markdown"?'),
        ("hook bsah", 2, 'did you mean "bash"?'),
        ("explain missing-libary", 2, 'did you mean "missing-library"?'),
        ("run echo -- a", 125, "write `cuenv run -- echo -- a`"),
        ("run train.py", 127, "`python train.py`"),
        ("run only-inside", 127, "`source .venv/bin/activate`"),
        ("fix -y", 2, 'did you mean "--yes"?'),
        ("--gpu off run true", 2, "did you mean `cuenv run --gpu off true`?"),
        ("check other true a --for A100 b", 2, "`cuenv check other --for A100 -- true a b`"),
        ("list all", 2, '"all" is one word too many'),
    ],
)
def test_a_slip_gets_a_suggestion(project, words, status, advice):
    project.write("train.py", "")
    project.write(".venv/bin/only-inside", "#!/bin/sh\n", True)
    result = project.cuenv(*words.split())
    assert (result.returncode, result.stdout) == (status, "") and advice in result.stderr


def test_a_command_with_options_may_be_in_the_profiles_environment_alone(box, venv):
    box.profile(python=venv.prefix, gpu="off")
    venv.script("train", "")
    assert box.check("train", "--epochs=3", "-v")["python"] == str(venv.python)


def test_a_mistyped_profile_is_recognised_where_there_is_no_default(box):
    box.write("cuenv.toml", "[profiles.train]\n[profiles.serve]\n")
    assert 'did you mean "train"?' in box.cuenv("run", "trian", "true").stderr
    assert "no default" in box.cuenv("run", "true").stderr


def test_each_help_leads_with_examples_that_the_parser_accepts(box):
    alone = box.cuenv()
    overview = box.succeed("--help").stdout
    assert (alone.returncode, alone.stderr) == (2, overview)
    assert overview.index("$ cuenv run") < overview.index("\n  run ")
    for command in re.findall(r"^  ([a-z]+) ", overview, re.M):
        text = box.succeed(command, "--help").stdout
        assert (
            text.split("\n\n")[1].startswith("Examples:")
            and max(map(len, text.splitlines())) <= 100
        )
        examples = re.findall(r"^  \$ cuenv ([^#>\n]*)", text, re.M)
        assert examples and {each.split()[0] for each in examples} == {command}
        for option in re.findall(r"--[a-z-]+", " ".join(examples)):
            assert f"\n  {option}" in text


def test_every_code_is_explained(box):
    box.profile(ignore=["zzz"])
    codes = box.cuenv("check").stderr.strip().split(": ")[-1].split(", ")
    explanations = box.report("explain")["codes"]
    assert [each["code"] for each in explanations] == codes and len(codes) > 25
    listing = box.succeed("explain").stdout
    for each in explanations:
        code = each["code"]
        assert all(each.values()) and (SOURCE / "docs" / each["page"]).is_file()
        assert re.search(rf"^  {code} +{re.escape(each['summary'])}$", listing, re.M)
        text = box.succeed("explain", code).stdout
        assert f"[{code}]: " in text and " ".join(each["advice"].split()) in " ".join(text.split())
    pasted = box.succeed("explain", "error[no-gpu]:").stdout
    assert pasted == box.succeed("explain", "NO_GPU").stdout and pasted.startswith("no-gpu: ")


def test_a_failed_check_names_the_fix_that_judges_the_same(box):
    box.profile(cuda="12.4", cudnn="9", gpu="off")
    box.env["CUDA_HOME"] = cuda.toolkit(box.root / "kit", "11.8.89")
    for words, hint in [
        ("", "cuenv fix\n"),
        ("p --for A100@550 true a", "cuenv fix p --for A100@550 true\n"),
        ("true --token secret", "cuenv fix true\n"),
        ("sh -c a", "cuenv fix sh -c a\n"),
        ("sh -c b", "cuenv fix sh -c b\n"),
        ("sh --norc -c a", "cuenv fix -- sh --norc -c a\n"),
    ]:
        let_files_settle()
        assert f"to repair it, run: {hint}not ok" in box.cuenv("check", *words.split()).stdout
