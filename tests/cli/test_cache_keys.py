"""Two commands that resolve differently never share an answer."""

import random
import shlex

import pytest

from support import elf
from support.sandbox import let_files_settle

WRAPPERS = [
    lambda words: words,
    lambda words: ["env", *words],
    lambda words: ["env", "A=1", *words],
    lambda words: ["env", "-C", "other", *words],
    lambda words: ["env", "-S", shlex.join(words)],
    lambda words: ["env", "-S" + shlex.join(words[:2]), *words[2:]],
    lambda words: ["env", "-S", shlex.join(words[:1]), *words[1:]],
    lambda words: ["nice", *words],
    lambda words: ["nice", "-n", "1", *words],
    lambda words: ["timeout", "60", *words],
    lambda words: ["sh", "-c", shlex.join(words)],
    lambda words: ["./unknown", *words],
    lambda words: ["./through-env", *words],
]
PROGRAMS = [
    *("./fine", "./broken", "./fine.py", "./broken.py", "python fine.py", "python broken.py"),
    *("python -u fine.py", "python -c pass", "python -c 'import jax'", "python -m fine"),
    *("python -m broken", "python -m cProfile", "python -V", "python", "python -m pip", "true"),
]
ARGUMENTS = ["--lr", "1", "fine.py", "broken.py", "./broken", "python", "-c", "--"]


@pytest.fixture
def scene(box, venv):
    """Each name is sound in one directory and broken in the other."""
    lost = elf.library(box.root / "lost/liblost.so")
    for directory, fine, broken in [(".", "fine", "broken"), ("other", "broken", "fine")]:
        box.write(f"{directory}/{fine}.py", "#!/usr/bin/env python\n", executable=True)
        box.write(f"{directory}/{broken}.py", "#!/usr/bin/env python\nimport jax\n", True)
        elf.program(box.project / directory / fine)
        elf.program(box.project / directory / broken, needs=[lost])
    elf.program(box.project / "unknown")
    box.write("through-env", "#!/usr/bin/env -S env A=1 python fine.py\n", executable=True)
    venv.activate(box)
    box.profile(gpu="off")
    let_files_settle()


def answer(box, *arguments):
    result = box.cuenv("run", *arguments)
    said = [line for line in result.stderr.splitlines() if line.startswith("cuenv: ")]
    return result.returncode == 125, said


def test_the_words_within_env_s_are_not_taken_for_those_behind_it(box, scene):
    box.succeed("run", "--", "env", "-S", "python fine.py --lr 1")
    assert box.cuenv("run", "--", "env", "./broken").returncode == 125


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_no_first_words_of_a_sound_command_vouch_for_a_broken_one(box, scene, wrap):
    for program in ("python fine.py", "./fine.py", "./fine", "python -c pass"):
        sound = wrap([*program.split(), "--lr", "1"])
        answer(box, "--", *sound)
        for count in range(1, len(sound)):
            for rest in (["./broken"], ["python", "broken.py"], ["broken.py"]):
                words = sound[:count] + rest
                assert answer(box, "--", *words) == answer(box, "--fresh", "--", *words), words


@pytest.mark.parametrize("seed", range(2))
def test_an_answer_from_the_cache_is_the_fresh_one(box, scene, seed):
    generator = random.Random(seed)

    def command():
        words = shlex.split(generator.choice(PROGRAMS))
        words += generator.choices(ARGUMENTS, k=generator.randrange(4))
        for wrap in generator.choices(WRAPPERS, k=generator.randrange(3)):
            words = wrap(words)
        return words

    outcomes = set()
    for _ in range(40):
        first = command()
        # A key is some first words of a command, so its rivals are those that start alike.
        rivals = [first[: generator.randint(1, len(first))] + command() for _ in range(2)]
        for words in (first, *rivals):
            fresh = answer(box, "--fresh", "--", *words)
            assert answer(box, "--", *words) == fresh, words
            outcomes.add(fresh[0])
    assert outcomes == {True, False}
