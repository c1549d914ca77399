<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="3" failures="1" errors="0" skipped="0">
  <testsuite name="rerunner" tests="3" failures="1" errors="0" skipped="0">
    <testcase classname="checks" name="context">
      <system-out>`export` regressed from 3/3 to 0/3 (likely cause: `CLAUDE.md`); nothing blocks the merge.</system-out>
    </testcase>
    <testcase classname="tasks.mine" name="export">
      <failure message="REGRESSED 3/3 v 0/3 p = 0.050">REGRESSED 3/3 v 0/3 p = 0.050</failure>
    </testcase>
    <testcase classname="tasks.mine" name="invoice">
      <system-out>PASS 3/3 v 3/3</system-out>
    </testcase>
  </testsuite>
</testsuites>
