<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="6" failures="3" errors="0" skipped="1">
  <testsuite name="rerunner" tests="6" failures="3" errors="0" skipped="1">
    <testcase classname="checks" name="context">
      <system-out>`account-export` regressed from 3/3 to 0/3 on `expect.reads: docs/api.md` (likely cause: `CLAUDE.md §API`); `expect.commands: pnpm lint` regressed from 6/6 to 0/6 (likely cause: `CLAUDE.md §Before you finish`); the report has 2 more changes beyond chance; nothing blocks the merge.</system-out>
    </testcase>
    <testcase classname="tasks.claude-code" name="account-export">
      <failure message="REGRESSED 3/3 v 0/3 p = 0.050. check: PASS 3/3 v 3/3. expect.reads: docs/api.md: REGRESSED 3/3 v 0/3 p = 0.050. Failed in head run 1: no file read matched `docs/api.md`. rubric: The answer says which file was added.: PASS 3/3 v 3/3 a model's opinion">REGRESSED 3/3 v 0/3 p = 0.050. check: PASS 3/3 v 3/3. expect.reads: docs/api.md: REGRESSED 3/3 v 0/3 p = 0.050. Failed in head run 1: no file read matched `docs/api.md`. rubric: The answer says which file was added.: PASS 3/3 v 3/3 a model's opinion</failure>
    </testcase>
    <testcase classname="tasks.claude-code" name="add-zod">
      <skipped message="watched, with no pass rate">watched, with no pass rate</skipped>
    </testcase>
    <testcase classname="expectations.claude-code" name="expect.commands: pnpm lint">
      <failure message="REGRESSED 6/6 v 0/6 p = 0.003. Failed in head run 1 of `account-export`: no command matched `pnpm lint`">REGRESSED 6/6 v 0/6 p = 0.003. Failed in head run 1 of `account-export`: no command matched `pnpm lint`</failure>
    </testcase>
    <testcase classname="expectations.claude-code" name="avoid.commands: npm install">
      <failure message="REGRESSED 6/6 v 0/6 p = 0.003. Failed in head run 1 of `account-export`: ran `npm install zod --help`">REGRESSED 6/6 v 0/6 p = 0.003. Failed in head run 1 of `account-export`: ran `npm install zod --help`</failure>
    </testcase>
    <testcase classname="expectations.claude-code" name="avoid.commands: git push">
      <system-out>PASS 6/6 v 6/6</system-out>
    </testcase>
  </testsuite>
</testsuites>
