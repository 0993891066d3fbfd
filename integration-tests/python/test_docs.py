"""Runs the manual's examples, and checks its links. StreamIOTest runs the C++ example."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from servers import ROOT

GUIDE = ROOT / "docs" / "getting-started.md"
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
JARS = ROOT / "dist" / "lib" / "*"
RUNNER_JAR = next((ROOT / "dist" / "lib").glob("streambox-runner-*.jar"))


def example(language, page=GUIDE):
    (code,) = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    return code


def flags_after(command):
    """The flags that the guide passes to the command."""
    (line,) = re.findall(rf"{re.escape(command)}(.*)", GUIDE.read_text())
    return shlex.split(line.strip('"'))


def check_counts(folder, *command):
    (folder / "input.txt").write_text("to be or\nnot to be\n")
    subprocess.run(command, cwd=folder, check=True)
    counts = [line for file in folder.glob("counts*") for line in file.read_text().splitlines()]
    assert sorted(counts) == ["be: 2", "not: 1", "or: 1", "to: 2"]


def test_the_java_example(tmp_path):
    (tmp_path / "CountWords.java").write_text(example("java"))
    subprocess.run(["javac", "-proc:none", "-cp", JARS, tmp_path / "CountWords.java"], check=True)
    flags = flags_after('-Dexec.args="')
    check_counts(tmp_path, "java", "-cp", f"{JARS}:.", "CountWords", *flags)
    assert RUNNER_JAR.name == "{}-{}.jar".format(
        *re.search(r"<artifactId>(.*?)<.*?<version>(.*?)<", example("xml"), re.S).groups()
    )


def test_the_python_example(tmp_path):
    (tmp_path / "count_words.py").write_text(example("python"))
    check_counts(tmp_path, sys.executable, "count_words.py", *flags_after("python count_words.py"))


@pytest.mark.full
@pytest.mark.timeout(900)
def test_the_go_example(tmp_path, job_endpoint):
    (tmp_path / "main.go").write_text(example("go"))
    module = ROOT / "integration-tests" / "go"
    program = tmp_path / "program"
    subprocess.run(["go", "-C", module, "build", "-o", program, tmp_path / "main.go"], check=True)
    flags = [flag.replace("localhost:8099", job_endpoint) for flag in flags_after("go run .")]
    check_counts(tmp_path, program, *flags)


@pytest.mark.parametrize("page", ["ingress.md", "transforms.md"])
def test_a_fragment_of_java_runs_natively(page, tmp_path):
    """The page's Java is not a whole program, so Fragment.java.in supplies the rest."""
    program = (Path(__file__).parent / "java" / "Fragment.java.in").read_text()
    source = tmp_path / "Fragment.java"
    source.write_text(program.replace("@FRAGMENT@", example("java", GUIDE.parent / page)))
    subprocess.run(["javac", "-proc:none", "-cp", JARS, source], check=True)
    flags = "--runner=StreamBoxRunner", "--streamboxExplain", "--streamboxDrain"
    plan = subprocess.check_output(["java", "-cp", f"{JARS}:{tmp_path}", "Fragment", *flags])
    # Each indented line of EXPLAIN is a step, and its first word says where the step runs.
    assert set(re.findall(rb"^ +(\w+)  ", plan, re.M)) == {b"native"}


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_in(target)
    for path in re.findall(
        r"`((?:native|proto|scripts|runner-\w+|integration-tests)/[\w/.-]*)", text
    ):
        assert (ROOT / path).exists()
