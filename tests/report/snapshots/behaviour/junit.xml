<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="4" failures="0" errors="0" skipped="1">
  <testsuite name="rerunner" tests="4" failures="0" errors="0" skipped="1">
    <testcase classname="checks" name="context">
      <system-out>`make lint` ran in 9 of 9 base runs and 1 of 9 head runs; files in `src/generated/` were edited in 0 of 9 base runs and 8 of 9 head runs; nothing blocks the merge.</system-out>
    </testcase>
    <testcase classname="tasks.claude-code" name="account-export">
      <system-out>PASS 3/3 v 3/3</system-out>
    </testcase>
    <testcase classname="tasks.claude-code" name="invoice-pdf">
      <system-out>PASS 3/3 v 3/3</system-out>
    </testcase>
    <testcase classname="tasks.claude-code" name="health-check">
      <skipped message="watched, with no pass rate">watched, with no pass rate</skipped>
    </testcase>
  </testsuite>
</testsuites>
