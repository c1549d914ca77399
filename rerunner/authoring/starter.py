"""Writes the files that a project starts with, and never over one that exists."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from rerunner.agents import AGENTS
from rerunner.agents.variables import KEY_INPUTS
from rerunner.authoring.project import FORGES, Project
from rerunner.authoring.starter_tasks import MAX_BUDGET_USD, MAX_TOTAL_USD, RUNS, ReviewCost, review_cost
from rerunner.authoring.suite_file import readable
from rerunner.ci.image import PUBLISHED
from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.templates import template_environment
from rerunner.repo.tree import Tree
from rerunner.suite.read import suite_in
from rerunner.suite.records import SUITE_FILE, Suite

_WORKFLOWS = {"github": ".github/workflows/rerunner.yml", "gitlab": "ci/rerunner.yml"}
_DOCKERFILES = {"github": ".github/rerunner.Dockerfile", "gitlab": "ci/rerunner.Dockerfile"}


@record
class StarterFiles:
    """What `init` wrote, what it left alone, and what the user does next."""

    written: tuple[str, ...]
    # Files that were there already.
    left: tuple[str, ...]
    next_steps: tuple[str, ...]
    # The ids of the tasks written, and a review's cost. Empty and None if the suite was there already.
    tasks: tuple[str, ...]
    cost: ReviewCost | None


def write_starter_files(tree: Tree, project: Project) -> StarterFiles:
    """Writes the suite, the CI workflow and, if tools are lacking, a Dockerfile."""
    files = _rendered(tree, project)
    left = tuple(path for path in files if os.path.lexists(tree.root / path))
    new = {path: text for path, text in files.items() if path not in left}
    for path in new:
        if not Path(os.path.realpath(tree.root / path)).is_relative_to(tree.root.resolve()):
            raise RerunnerError(f"a symlink leads {path} out of the repository. Make it a real folder.")
    for path, text in new.items():
        _create(tree.root, path, text)
    tasks = project.tasks if SUITE_FILE in new else ()
    return StarterFiles(
        written=tuple(new),
        left=left,
        next_steps=tuple(_next_steps(tree, project, left)),
        tasks=tuple(task.id for task in tasks),
        cost=review_cost(tasks, project.running, project.models, tree) if tasks else None,
    )


def _rendered(tree: Tree, project: Project) -> dict[str, str]:
    forge = project.forge
    dockerfile = _DOCKERFILES[forge] if project.lacking_in_image else None
    templates = {SUITE_FILE: "suite.toml", _workflow(tree, forge): f"{forge}.yml"}
    if forge == "gitlab":
        templates[FORGES[forge]] = "gitlab-ci.yml"
    if dockerfile:
        templates[dockerfile] = "Dockerfile"
    environment = template_environment(
        # Double braces are a workflow's own.
        variable_start_string="<<",
        variable_end_string=">>",
    )
    environment.filters["toml"] = lambda value: readable(value).as_string()
    return {
        path: environment.get_template(f"starter/{name}.j2").render(
            project=project,
            dockerfile=dockerfile,
            workflow=_WORKFLOWS[forge],
            image=PUBLISHED,
            key_inputs=KEY_INPUTS,
            runs=RUNS,
            max_budget_usd=MAX_BUDGET_USD,
            max_total_usd=MAX_TOTAL_USD,
        )
        for path, name in templates.items()
    }


def _workflow(tree: Tree, forge: str) -> str:
    """Returns the path of Rerunner's workflow.

    One that uses the action under another name counts as ours: a second would pay for each run twice.
    """
    others = tree.under(FORGES[forge])
    return next((path for path in others if b"uses: rerunner/action@" in tree.read(path)), _WORKFLOWS[forge])


def _create(root: Path, path: str, text: str) -> None:
    try:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with (root / path).open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise RerunnerError(
            f"cannot write {path}: {error.strerror}. Mend that, then run `rerunner init` for the rest."
        ) from None


def _next_steps(tree: Tree, project: Project, left: tuple[str, ...]) -> Iterator[str]:
    yield "See what this machine lacks with `rerunner doctor`."
    if patterns := project.evals.patterns:
        if SUITE_FILE in left and not (suite_in(tree, SUITE_FILE) or Suite(SUITE_FILE)).evals:
            yield f"Add `evals = {readable(list(patterns)).as_string()}` at the top of {SUITE_FILE}."
        yield "See which of your evals will run, and what is left out, with `rerunner validate`."
        yield "Edit a skill, then see what its evals would cost with `rerunner run --dry-run`."
    if project.tasks:
        yield "Edit the agent's instructions, then see what it does differently with `rerunner run`."
        yield f"Turn your instructions' rules into `expect` and `avoid` entries in {SUITE_FILE}."
    if project.tasks and project.has_test_files:
        yield "Get tasks with tests from your history: `rerunner mine`, then `rerunner mine --review`."
    for agent in (AGENTS[name] for name in project.built_in):
        if not agent.npm_package:
            yield f"Our image lacks {agent.title}. Install it for CI from {agent.installer}."
    keys, dockerfile = " and ".join(project.keys), _DOCKERFILES[project.forge]
    if project.forge == "github":
        if project.lacking_in_image and dockerfile not in left and _workflow(tree, "github") in left:
            yield f"Give the action `image: {dockerfile}` in your workflow."
        if keys:
            yield f"Save {keys} in the repository's Actions secrets."
        yield "Commit the files, and make the job `review` a required check."
        return
    pipeline, workflow = FORGES["gitlab"], _WORKFLOWS["gitlab"]
    existing = tree.resolve_file(pipeline)
    if pipeline in left and not (existing and workflow.encode() in tree.read(existing)):
        yield f"Add `- local: {workflow}` under `include:` in {pipeline}."
    if project.lacking_in_image:
        yield f"Build {dockerfile}, push it, and name it as the image in {workflow}."
    yield f"Save {' and '.join([*project.keys, 'RERUNNER_GITLAB_TOKEN'])} as masked CI/CD variables."
    yield 'Commit the files, and turn on "Pipelines must succeed".'
