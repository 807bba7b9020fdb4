{%- macro place(at) %}x="{{ at.x }}" y="{{ at.y }}"{% endmacro -%}
{%- macro write_labels(labels) %}
{%- for label in labels %}
      <label kind="{{ label.kind }}" {{ place(label.at) }}>{{ label.text }}</label>
{%- endfor %}
{%- endmacro %}  <template>
    <name>{{ name }}</name>
    <declaration>{{ declaration }}</declaration>
{%- for location in locations %}
    <location id="id{{ location.id }}" {{ place(location.at) }}>
      <name {{ place(location.name.at) }}>{{ location.name.text }}</name>
      {{- write_labels(location.labels.iter()) }}
  {%- if location.urgent %}
      <urgent/>
  {%- else if location.committed %}
      <committed/>
  {%- endif %}
    </location>
{%- endfor %}
{%- for branchpoint in branchpoints %}
    <branchpoint id="id{{ branchpoint.id }}" {{ place(branchpoint.at) }}></branchpoint>
{%- endfor %}
{%- if let Some(first) = locations.first() %}
    <init ref="id{{ first.id }}"/>
{%- endif %}
{%- for transition in transitions %}
    <transition>
      <source ref="id{{ transition.source }}"/>
      <target ref="id{{ transition.target }}"/>
      {{- write_labels(transition.labels.iter()) }}
  {%- for nail in transition.nails %}
      <nail {{ place(nail) }}/>
  {%- endfor %}
    </transition>
{%- endfor %}
  </template>
