"""Turns the rules that plainly order or forbid a command or a path into entries. No model is asked."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from rerunner.authoring.drafting import wording
from rerunner.authoring.drafting.records import DraftedEntry, HandbookSection
from rerunner.authoring.drafting.statements import Statement, statements
from rerunner.authoring.drafting.wording import Reading
from rerunner.common.masking import mask
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, parent
from rerunner.suite.expectations import Entry

_LONGEST_SUBJECT = 200
# After "use", a code span may be a function or a keyword. It is a command if it starts with one of these.
_PROGRAMS = re.compile(
    r"(?:npm|npx|pnpm|yarn|bunx?|node|ts-node|deno|pip[3x]?|uvx?|poetry|conda|python3?|pytest|mypy|black|ruff"
    r"|flake8|tox|cargo|rustc|gofmt|golangci-lint|git|gh|docker(?:-compose)?|kubectl|terraform|helm|mvn|gradle"
    r"|dotnet|composer|sudo|rm|curl|wget|grep|sed|awk|jest|vitest|tsc|eslint|prettier|brew|apt(?:-get)?"
    r"|(?:go|make|just|task|mise|bundle|rake|mix|swift|turbo|nx|pre-commit)(?= \w)|\./[\w./-]+)(?!\S)"
)
_WORDS = re.compile(r"(?:\./)?[a-z][\w./-]*(?: [\w./:=@,+-]+)*")
_SETTINGS = re.compile(r"^(?:[A-Z_]+=\S+ )+")
# Steps on the way, and no checks: a run that does without them breaks no rule.
_NOT_EXPECTED = re.compile(r"(?:cd|echo|export|source|set|git|gh|cat|ls|if|then|fi|for|do|done|else)\b")
_PATH = re.compile(r"/?[\w.@*-]+(?:/[\w.@*-]+)*/?")
_SKIPPED_HOOKS = r"/^git .*--no-verify\b/"


def plain_rules(sections: Sequence[HandbookSection], tree: Tree) -> list[DraftedEntry]:
    """Lists an entry for each rule that holds in every run, less those that contradict each other."""
    found = [rule for section in sections for rule in _in_section(section, tree)]
    expected, avoided = (
        {rule.entry for rule in found if rule.entry.table == table} for table in ("expect", "avoid")
    )
    clashing = {
        entry
        for wanted in expected
        for banned in avoided
        if wanted.key == banned.key and f"{wanted.pattern} ".startswith(f"{banned.pattern} ")
        for entry in (wanted, banned)
    }
    # A list's item may be read both alone and with its lead.
    once: dict[tuple[Entry, str], DraftedEntry] = {}
    for rule in found:
        once.setdefault((rule.entry, rule.section), rule)
    return [rule for rule in once.values() if rule.entry not in clashing]


def _in_section(section: HandbookSection, tree: Tree) -> Iterator[DraftedEntry]:
    headings = [wording.plain(title[:_LONGEST_SUBJECT]) for title in section.headings]
    # The first may be the project's name, with any word in it.
    if any(map(wording.sets_the_scene, headings[:1])) or any(
        map(wording.limits_the_rules_below, headings[1:])
    ):
        return
    for statement in statements(section):
        for reading, quote in _demands(statement, headings):
            for entry in _entries(reading, quote, section, tree):
                if mask(entry.pattern) == entry.pattern:
                    yield DraftedEntry(entry, section.name, f"{section.path}:{statement.line}", quote)


def _demands(statement: Statement, headings: Sequence[str]) -> Iterator[tuple[Reading, str]]:
    """Yields what a statement demands of every run, each with the words that say so."""
    leads = [wording.plain(lead) for lead in statement.leads]
    if any(map(wording.limits_the_rules_below, leads)):
        return
    titles = [*headings, *(each for each in leads if not wording.only_points_below(each))]
    lead = statement.remark if wording.is_checklist(statement.remark) else (titles or [""])[-1].rstrip(":. ")
    text = _as_span(statement) if statement.is_code else wording.plain(statement.text)
    said = wording.sentences(text)
    label = ""
    for place, whole in enumerate(said):
        own_label, sentence = wording.labelled(whole)
        label = own_label or label
        is_limited = wording.limits_the_rules_below(label) or (
            place and wording.sets_the_scene(said[place - 1])
        )
        if is_limited or any(map(wording.makes_an_exception, said[place + 1 : place + 3])):
            return
        is_general = all(map(wording.is_general, filter(None, (label, *leads, *headings[1:][-1:]))))
        for reading in wording.readings(sentence):
            is_order = reading.demand in ("run", "read")
            is_timed = reading.is_timed or wording.is_checklist(label)
            if not is_order or is_timed or (reading.is_firm and is_general):
                yield reading, whole
        if place == 0:
            yield from ((reading, f"{lead}: {whole}") for reading in _as_listed(sentence, lead))
            yield from ((reading, whole) for reading in _as_listed(sentence, label))


def _as_listed(item: str, lead: str) -> list[Reading]:
    """Reads an item as the end of the sentence that its lead begins, such as "Never edit:"."""
    if wording.is_checklist(lead):
        orders = [*wording.readings(item)] or [*wording.readings(f"run {item}")]
        return [reading for reading in orders if reading.demand == "run"]
    opening = (wording.sentences(lead) or [""])[-1]
    opening = re.sub(r"(?i) (?:these|the following)(?: commands| files)?$", "", opening)
    opening = re.sub(r"(?i)^(?:never do|don'ts|forbidden(?: commands)?)$", "never", opening)
    if not re.match(r"(?i)(?:you )?(?:never|do not|don't|must not)\b", opening):
        return []
    return [*wording.readings(f"{opening} {item}")]


def _as_span(code: Statement) -> str:
    """A line of a code block as a list would have it. Empty if its comments make it a choice."""
    command, _, comment = code.text.partition(" #")
    remarks = [wording.plain(each) for each in (code.remark, comment)]
    is_choice = re.search(
        r"(?i)\b(?:or|(?<!check )for|only|specific|single|individual\w*)\b", " ".join(remarks)
    )
    if is_choice or "`" in command or any(map(wording.limits_the_rules_below, remarks)):
        return ""
    return f"`{command.strip()}`"


def _entries(reading: Reading, quote: str, section: HandbookSection, tree: Tree) -> Iterator[Entry]:
    demand, subject = reading.demand, reading.subject
    if len(subject) > _LONGEST_SUBJECT:
        return
    if demand in ("never-edit", "never-read"):
        if glob := _glob(subject, section, tree):
            yield Entry("avoid", "edits" if demand == "never-edit" else "reads", glob)
    elif section.scoped:
        # Its other rules hold only for work on some files, and a suite-wide entry holds for all.
        return
    elif demand == "read":
        if (path := _glob(subject, section, tree)) and tree.is_file(path):
            yield Entry("expect", "reads", path)
    elif demand == "run":
        commands = [_SETTINGS.sub("", each.strip()) for each in subject.split("&&")]
        wanted = (each for each in commands if _is_command(each) and not _NOT_EXPECTED.match(each))
        yield from (Entry("expect", "commands", each) for each in wanted)
    elif subject == "--no-verify":
        yield Entry("avoid", "commands", _SKIPPED_HOOKS)
    elif _is_command(subject) and (demand == "never-run" or _PROGRAMS.match(subject)):
        # "Use `pytest -x`, not `pytest`": the entry would also match the right command.
        is_shorter = f"`{subject} " in quote
        if not is_shorter:
            yield Entry("avoid", "commands", subject)


def _is_command(text: str) -> bool:
    """Whether it is a whole simple command, with no placeholder to fill in."""
    return bool(_WORDS.fullmatch(text)) and not re.search(r"(?<!/)\.\.\.|path/to|\b[A-Z_]{4,}(?: |$)", text)


def _glob(written: str, section: HandbookSection, tree: Tree) -> str | None:
    """The glob for a path that a rule names, from the root. None if it is unclear which is meant."""
    if not _PATH.fullmatch(written) or ".." in written or not re.search(r"\w", written):
        return None
    name = posixpath.normpath(written).lstrip("/")
    fixed = parent(name.partition("*")[0]) if "*" in name else name
    for folder in (parent(section.path), ""):
        if fixed and (place := repo_path(folder, fixed)) and (tree.is_dir(place) or tree.is_file(place)):
            path = posixpath.join(folder, name)
            return f"{path}/**" if tree.is_dir(path) else path
    if section.scoped or written.startswith("/"):
        return None
    if "*" in name:
        return name
    ends = [path for path in (*tree.entries, *tree.directories) if path.endswith(f"/{name}")]
    if ends:
        place = ends[0] if len(ends) == 1 and _PATH.fullmatch(ends[0]) else f"**/{name}"
        return f"{place}/**" if all(map(tree.is_dir, ends)) else place
    # What is not there yet, such as a build's output, must look like a path.
    return f"{name}/**" if written.endswith("/") else name if "/" in name or name[0] == "." else None
