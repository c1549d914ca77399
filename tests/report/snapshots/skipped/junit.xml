<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="1" failures="0" errors="0" skipped="1">
  <testsuite name="rerunner" tests="1" failures="0" errors="0" skipped="1">
    <testcase classname="checks" name="context">
      <skipped message="Skipped: nothing that an agent loads or is configured by has changed.">Skipped: nothing that an agent loads or is configured by has changed.</skipped>
    </testcase>
  </testsuite>
</testsuites>
