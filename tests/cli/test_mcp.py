import asyncio
import json

from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.repos import PROJECT, clean_env, command


def test_the_official_client_calls_each_tool_and_a_bad_call_is_a_tool_error(repo, tmp_path):
    base = {"CLAUDE.md": "@a.md\n", "a.md": "A.\n", "go.mod": "module x\n", "x_test.go": "package x\n"}
    repo.pull_request(base, {"fixed": "", "a.md": None})
    place = {"repoPath": str(repo.path)}
    sides = {**place, "baseRef": "main", "headRef": "HEAD"}
    calls = [
        ("run_repro_check", {**sides, "baseRef": "nowhere", "command": "true"}),
        ("plan_rerun", {"check": "unit", "past_runs": [{}]}),
        ("detect_test_runners", {}),
        ("review_result", {}),
        ("plan_rerun", {"check": "unit", "error_signature": "timeout", "past_runs": [{"status": "pass"}]}),
        ("run_repro_check", {**sides, "command": "cat; echo noise; test -f fixed"}),
        ("detect_test_runners", place),
        ("context_diff", {}),
        ("review_result", {"reportPath": str(PROJECT / "tests/report/snapshots/grades")}),
    ]

    async def converse():
        program, *args = command("mcp")
        server = StdioServerParameters(command=program, args=args, env=clean_env(tmp_path), cwd=repo.path)
        with (tmp_path / "log").open("w") as log:
            async with stdio_client(server, log) as streams, ClientSession(*streams) as session:
                await session.initialize()
                return [await session.call_tool(name, arguments) for name, arguments in calls]

    results = asyncio.run(converse())
    assert [result.is_error for result in results] == [True] * 4 + [False] * 5
    assert "nowhere" in results[0].content[0].text and "entry 1" in results[1].content[0].text
    plan, proof, detected, diff, read = (json.loads(result.content[0].text) for result in results[4:])
    assert (plan["classification"], proof["verdict"]) == ("infra_flake", "VERIFIED")
    assert ([runner["id"] for runner in detected["runners"]], diff["outcome"]) == (["go"], "blocked")
    assert "no report yet" in results[3].content[0].text
    assert (read["icon"], read["expectations"][0]["name"]) == ("⚠️", "expect.commands: pnpm lint")
    assert read["behaviour"] and read["untested_sections"] == ["CLAUDE.md §Style"]
