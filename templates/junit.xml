<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{{ name }}" tests="{{ cases.len() }}" failures="{{ self.count("failure") }}" errors="{{ self.count("error") }}">
    <properties><property name="seed" value="{{ seed }}"/></properties>
{%- for case in cases %}
    <testcase classname="{{ name }}" name="{{ case.name }}">
  {%- if let Some(problem) = case.problem %}
      <{{ problem }} message="{{ case.message }}">{{ case.details }}</{{ problem }}>
  {%- else %}
      <system-out>{{ case.message }}</system-out>
  {%- endif %}
    </testcase>
{%- endfor %}
    <system-err>{{ warnings }}</system-err>
  </testsuite>
</testsuites>

