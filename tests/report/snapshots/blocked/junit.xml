<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="2" failures="1" errors="0" skipped="1">
  <testsuite name="rerunner" tests="2" failures="1" errors="0" skipped="1">
    <testcase classname="checks.broken-import" name="CLAUDE.md:1">
      <failure message="`docs/testing.md` is imported, but it does not exist. It was renamed to `docs/guides/testing.md`. Change it to `@docs/guides/testing.md`.">`docs/testing.md` is imported, but it does not exist. It was renamed to `docs/guides/testing.md`. Change it to `@docs/guides/testing.md`.</failure>
    </testcase>
    <testcase classname="checks.broken-import" name="CLAUDE.md:1 (2)">
      <skipped message="`docs/api.md` is linked, but it does not exist. Add the file, correct the path, or remove the link.">`docs/api.md` is linked, but it does not exist. Add the file, correct the path, or remove the link.</skipped>
    </testcase>
  </testsuite>
</testsuites>
