<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="3" failures="0" errors="0" skipped="2">
  <testsuite name="rerunner" tests="3" failures="0" errors="0" skipped="2">
    <testcase classname="checks" name="context">
      <system-out>Not settled: the runs stopped early: more runs could pass `max_total_usd` ($1.50).</system-out>
    </testcase>
    <testcase classname="tasks.mine" name="export">
      <skipped message="INCONCLUSIVE 2/2 v 0/2 p = 0.167">INCONCLUSIVE 2/2 v 0/2 p = 0.167</skipped>
    </testcase>
    <testcase classname="tasks.mine" name="invoice">
      <skipped message="PASS 1/1 v 1/1">PASS 1/1 v 1/1</skipped>
    </testcase>
  </testsuite>
</testsuites>
