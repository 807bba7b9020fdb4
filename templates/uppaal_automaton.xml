{%- macro place(at) %}x="{{ at.x }}" y="{{ at.y }}"{% endmacro -%}
{%- macro write_labels(labels) %}
{%- for label in labels %}
      <label kind="{{ label.kind }}" {{ place(label.at) }}>{{ label.text }}</label>
{%- endfor %}
{%- endmacro %}  <template>
    <name>{{ name }}</name>
{%- if !parameters.is_empty() %}
    <parameter>{{ parameters }}</parameter>
{%- endif %}
    <declaration>{{ declaration }}</declaration>
{%- for location in locations %}
    <location id="{{ location.id }}" {{ place(location.at) }}>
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
    <branchpoint id="{{ branchpoint.id }}" {{ place(branchpoint.at) }}></branchpoint>
{%- endfor %}
{%- if let Some(first) = locations.first() %}
    <init ref="{{ first.id }}"/>
{%- endif %}
{%- for transition in transitions %}
    <transition>
      <source ref="{{ transition.source }}"/>
      <target ref="{{ transition.target }}"/>
      {{- write_labels(transition.labels.iter()) }}
  {%- for nail in transition.nails %}
      <nail {{ place(nail) }}/>
  {%- endfor %}
    </transition>
{%- endfor %}
  </template>
