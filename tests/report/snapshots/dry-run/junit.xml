<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="1" failures="0" errors="0" skipped="0">
  <testsuite name="rerunner" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="checks" name="context">
      <system-out>Dry run: nothing was run; a real review would make 9 to 12 runs, likely for $1.80 (ceiling $12.00 plus the judge); no context check blocks.</system-out>
    </testcase>
  </testsuite>
</testsuites>
