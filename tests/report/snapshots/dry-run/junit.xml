<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="1" failures="0" errors="0" skipped="0">
  <testsuite name="rerunner" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="checks" name="context">
      <system-out>Dry run: nothing was run; a real review would make 12 runs for $0.00 to $12.00; no context check blocks.</system-out>
    </testcase>
  </testsuite>
</testsuites>
