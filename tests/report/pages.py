"""Reports whose pages are tested, both parsed and in a browser."""

from dataclasses import replace

from rerunner.agents.observation import LoadedFile, ToolCall
from tests.report.samples import saying, task

ATTACK = """</pre></title>"'><script>alert(1)</script><img src=x onerror=alert(2)>"""


def compared(name, base_calls, head_calls, text="+line"):
    """A regressed task whose runs made these calls, and have `text` for a diff and a check's output."""
    whole = task(name, 6, 1)
    calls = {"base": base_calls, "head": head_calls}
    runs = tuple(
        replace(
            run,
            calls=tuple(ToolCall(word, word) for word in calls[run.side]),
            loaded=(LoadedFile(name, name),),
            diff_excerpt=text,
            check_excerpt=text,
            files=name,
        )
        for run in whole.runs
    )
    return replace(whole, runs=runs)


def attacked(text=ATTACK):
    report = saying(text)
    return replace(report, tasks=(compared(text, [text], ["a", text], text), *report.tasks))
