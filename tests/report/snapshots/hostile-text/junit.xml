<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="4" failures="3" errors="0" skipped="1">
  <testsuite name="rerunner" tests="4" failures="3" errors="0" skipped="1">
    <testcase classname="checks.broken-import" name="&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x:1">
      <failure message="&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x">&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x</failure>
    </testcase>
    <testcase classname="checks.broken-import" name="&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x:1 (2)">
      <skipped message="&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x">&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x</skipped>
    </testcase>
    <testcase classname="tasks.claude-code" name="&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x">
      <failure message="REGRESSED 6/6 v 1/6 p = 0.008. Tested nothing: &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x. 1 head run errored (counted as not passed): &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x">REGRESSED 6/6 v 1/6 p = 0.008. Tested nothing: &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x. 1 head run errored (counted as not passed): &lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x</failure>
    </testcase>
    <testcase classname="tasks.claude-code" name="&lt;b&gt;@team&lt;/b&gt; `x` | #1 [a](b)\n::error::x (2)">
      <failure message="REGRESSED 6/6 v 1/6 p = 0.008">REGRESSED 6/6 v 1/6 p = 0.008</failure>
    </testcase>
  </testsuite>
</testsuites>
