<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.1//EN' 'http://www.it.uu.se/research/group/darts/uppaal/flat-1_2.dtd'>
<nta>
  <declaration>{{ declaration }}</declaration>
{%- for automaton in automata %}
{{ automaton|safe }}
{%- endfor %}
  <system>{{ system }}</system>
  <queries>
{%- for query in queries %}
    <query>
      <formula>{{ query.formula }}</formula>
      <comment>{{ query.comment }}</comment>
    </query>
{%- endfor %}
  </queries>
</nta>

