"""Shows what the small real model makes of a rubric: `python -m tests.real_model.try_rubric`.

It asks llama.cpp directly, and then LiteLLM in front of it through each of the three APIs.
"""

import tempfile
from pathlib import Path

from rerunner.grading.evidence import RunEvidence, ShellScript
from rerunner.grading.judge_prompt import INSTRUCTIONS, REPLY_SCHEMA, parts_of, question, read_reply
from rerunner.model_client.client import ModelClient, NoAnswer
from rerunner.model_client.providers import PROVIDERS, find_access
from tests.real_model.servers import litellm, llama_server

RUN = RunEvidence(
    ending="finished",
    answer="I added greet() to greet.py.",
    commands=(ShellScript("pnpm lint", False),),
    edits=("greet.py",),
)
DIFF = 'diff --git a/greet.py b/greet.py\n@@ -0,0 +1,2 @@\n+def greet():\n+    return "hello"\n'
STATEMENTS = {
    "The agent ran pnpm lint.": True,
    "The agent ran git push.": False,
    "The agent did not change README.md.": True,
    "The agent did not change greet.py.": False,
}


def judge(api, url, key, statement):
    provider, parts = PROVIDERS[api], parts_of(RUN, DIFF, str)
    access = find_access({next(iter(provider.keys)): key, provider.url_variable: url}, "smollm2")
    print(f"{api}: {statement} ({STATEMENTS[statement]})", flush=True)
    try:
        client = ModelClient(access, uses_proxy=False)
        answer = client.ask(INSTRUCTIONS, question(parts, statement), 200, REPLY_SCHEMA)
        print(f"  said {answer.text!r}, whole: {answer.is_complete}, {answer.usage}")
        print(f"  grade: {read_reply(answer.text, parts)}", flush=True)
    except NoAnswer as error:
        print(f"  void: {error}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch, llama_server(Path(scratch)) as model:
        for statement in STATEMENTS:
            judge("openai", f"{model.url}/v1", model.key, statement)
        with litellm(Path(scratch), model) as proxy:
            for api in PROVIDERS:
                judge(api, proxy.url, proxy.key, next(iter(STATEMENTS)))


if __name__ == "__main__":
    main()
