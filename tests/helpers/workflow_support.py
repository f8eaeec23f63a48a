"""Run a workflow's own commands locally, as they stand in its YAML and in action.yml.

    run = run_workflow(checkout, scratch, shards=2, targets="x86-avx2", select="vec_dot-q8_0")
    run.jobs["report"][0].status, run.artifacts / "crosslane-report"

`checkout` holds the subject; for this repository's workflow, that is a copy of native/. GitHub's
own actions are played by a few lines each, and the installation by the Python that runs the tests.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from support import ROOT, environment

WORKFLOW = ROOT / ".github/workflows/crosslane.yml"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class Job:
    status: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    caches: list = field(default_factory=list)  # ("restore" or "save", key, paths)

    @property
    def commands(self):
        """The lines of the log that GitHub's runner would obey."""
        heard = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", self.log)
        return [line for line in heard.splitlines() if line.lstrip().startswith("::")]


def _evaluate(expression, context):
    """The little of GitHub's expression language that the YAML uses."""
    expression = expression.strip()
    if "&&" in expression:
        return all(_evaluate(part, context) for part in expression.split("&&"))
    if found := re.fullmatch(r"(\S+) (==|!=) '(.*)'", expression):
        return (_evaluate(found[1], context) == found[3]) == (found[2] == "==")
    if found := re.fullmatch(r"(\S+) != (\S+)", expression):
        return _evaluate(found[1], context) != _evaluate(found[2], context)
    if found := re.fullmatch(r"(toJSON|fromJSON)\((.*)\)", expression):
        return (json.dumps if found[1] == "toJSON" else json.loads)(_evaluate(found[2], context))
    if expression == "always()":
        return True
    assert re.fullmatch(r"[\w.-]+", expression), expression
    value = context
    for key in expression.split("."):
        value = value.get(key, "") if value else ""
    return value


def _fill(values, context):
    def fill(text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: _evaluate(found[1], context), text)

    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in (values or {}).items()}
    return {key: fill(text) for key, text in texts.items()}


def relocated_python(folder):
    """Like setup-python's outside its usual place, it starts only if told where its library is."""
    python = folder / "bin/python"
    python.parent.mkdir(parents=True)
    libraries = shlex.quote(str(folder / "lib"))
    python.write_text(
        f'#!/bin/sh\n[ "${{LD_LIBRARY_PATH%%:*}}" = {libraries} ] || exit 127\n'
        f"export PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{shlex.quote(str(ROOT / 'ci'))}\n"
        f'exec {shlex.quote(sys.executable)} "$@"\n'
    )
    python.chmod(0o755)
    return python


class Run:
    """One run of a workflow: its jobs by name, and a folder for each artifact."""

    def __init__(self, checkout, scratch, event=None, **env):
        self.checkout, self.scratch, self.env = checkout, scratch, env
        self.artifacts = scratch / "artifacts"
        self.artifacts.mkdir(parents=True, exist_ok=True)
        (scratch / "event.json").write_text(json.dumps(event or {}))
        self.jobs, self.needs = {}, {}

    def action(self, **given):
        """One job that uses the action with these inputs."""
        temp = Path(tempfile.mkdtemp(dir=self.scratch))
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()}
        inputs |= {name.replace("_", "-"): str(value) for name, value in given.items()}
        job, context = Job(), {"inputs": inputs, "steps": {}}
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "always()")
            if (job.status and "always()" not in step.get("if", "")) or not _evaluate(
                condition, context
            ):
                continue
            outputs = {}
            if step.get("id") == "install":
                outputs = self._install(temp)
            elif "run" in step:
                outputs = self._shell(job, temp, step["run"], _fill(step["env"], context))
            else:
                self._stand_in(job, step["uses"].partition("@")[0], _fill(step["with"], context))
            context["steps"][step.get("id")] = {"outputs": outputs}
        job.outputs = _fill({k: v["value"] for k, v in ACTION["outputs"].items()}, context)
        return job

    def install(self, python, package):
        """The real step, which `action` leaves out. Returns its job and the new environment."""
        temp, job = Path(tempfile.mkdtemp(dir=self.scratch)), Job()
        [step] = (step for step in ACTION["runs"]["steps"] if step.get("id") == "install")
        env = _fill(step["env"], {"steps": {"python": {"outputs": {"python-path": str(python)}}}})
        job.outputs = self._shell(job, temp, step["run"], env | {"GITHUB_ACTION_PATH": package})
        return job, temp / "crosslane-venv"

    def _install(self, temp):
        relocated_python(temp / "crosslane-venv")
        return {"library-path": str(temp / "crosslane-venv/lib")}

    def _shell(self, job, temp, script, env):
        output, summary = temp / "output", temp / "summary"
        output.write_text("")
        summary.write_text("")
        env |= {"GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": summary, "RUNNER_TEMP": temp}
        env |= {"GITHUB_EVENT_PATH": self.scratch / "event.json"}
        of_the_job = {"RUNNER_ENVIRONMENT": "local", "GITHUB_EVENT_NAME": "push"} | self.env
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=self.checkout,
            env=environment(**of_the_job | env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert "Traceback" not in done.stdout, done.stdout
        job.status = done.returncode
        job.log += done.stdout
        job.summary += summary.read_text()
        found = re.findall(r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", output.read_text())
        plain = dict(re.findall(r"(?m)^([\w-]+)=(.*)$", output.read_text()))
        return plain | {name: value for name, _, value in found}

    def _stand_in(self, job, action, given):
        if action == "actions/upload-artifact":
            if any(Path(given["path"]).iterdir()):
                shutil.rmtree(self.artifacts / given["name"], ignore_errors=True)
                shutil.copytree(given["path"], self.artifacts / given["name"])
        elif action == "actions/download-artifact":
            found = list(self.artifacts.glob(given["pattern"]))
            for artifact in found:  # a single one gets no folder of its own
                folder = Path(given["path"], artifact.name if len(found) > 1 else "")
                shutil.copytree(artifact, folder, dirs_exist_ok=True)
        elif action.startswith("actions/cache/"):
            job.caches.append((Path(action).name, given["key"], given["path"].splitlines()))
        else:
            assert action == "actions/setup-python"

    def workflow(self, path=WORKFLOW, only=None, **overrides):
        """The jobs in order, or those in `only` again. `overrides` replace constant inputs."""
        needs = self.needs
        for name, spec in yaml.safe_load(path.read_text())["jobs"].items():
            if only and name not in only:
                continue
            wanted = spec.get("needs", [])
            seen = {key: needs[key] for key in ([wanted] if isinstance(wanted, str) else wanted)}
            condition, event = spec.get("if", ""), self.env.get("GITHUB_EVENT_NAME", "push")
            is_held_up = any(need["result"] != "success" for need in seen.values())
            context = {"needs": seen, "github": {"event_name": event}}
            if (is_held_up and "always()" not in condition) or not _evaluate(
                condition or "always()", context
            ):
                needs[name] = {"result": "skipped", "outputs": {}}
                continue
            include = spec.get("strategy", {}).get("matrix", {}).get("include")
            step = spec["steps"][-1]
            wired = {key for key, value in step["with"].items() if "${{" in str(value)}
            free = {k.replace("_", "-"): v for k, v in overrides.items() if k not in wired}
            jobs = self.jobs[name] = [
                self.action(**_fill(step["with"], {"needs": seen, "matrix": entry}) | free)
                for entry in (_evaluate(include.strip("${}"), {"needs": seen}) if include else [{}])
            ]
            steps = {"steps": {step.get("id"): {"outputs": jobs[0].outputs}}}
            result = "failure" if any(job.status for job in jobs) else "success"
            needs[name] = {"result": result, "outputs": _fill(spec.get("outputs"), steps)}
        return self


def run_workflow(checkout, scratch, path=WORKFLOW, event=None, env=None, **overrides):
    return Run(checkout, scratch, event, **(env or {})).workflow(path, **overrides)
