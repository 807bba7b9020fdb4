"""The benchmark's model, in each tool's language.

A process may flip its bit while its left neighbour's is set. All bits start set. The last set bit has no set neighbour,
so it stays: the ring never stops, and never comes to be all clear, which is what every tool watches for.
"""

import json
import random

SIZE = 100
# In the long run all states that can be reached are equally likely, so half of the processes race, at the rate 1.
FLIPS_A_TIME_UNIT = SIZE / 2

Json = str | int | list["Json"] | dict[str, "Json"]


def left(process: int) -> int:
    return (process - 1) % SIZE


def reference(steps: int, generator: random.Random) -> int:
    """The number of set bits after so many flips, straight from the definition."""
    bits = [True] * SIZE
    while steps:
        process = generator.randrange(SIZE)
        if bits[left(process)]:
            bits[process] = not bits[process]
            steps -= 1
    return sum(bits)


def uppaal() -> str:
    return f"""<?xml version="1.0" encoding="utf-8"?>
<nta>
  <declaration>const int N = {SIZE};
typedef int[0, N - 1] id_t;
bool b[N] = {{{", ".join(["true"] * SIZE)}}};</declaration>
  <template>
    <name>P</name>
    <parameter>const id_t i</parameter>
    <location id="id0"><name>Wait</name><label kind="exponentialrate">1</label></location>
    <init ref="id0"/>
    <transition>
      <source ref="id0"/>
      <target ref="id0"/>
      <label kind="guard">b[(i + N - 1) % N]</label>
      <label kind="assignment">b[i] = !b[i]</label>
    </transition>
  </template>
  <system>system P;</system>
</nta>
"""


def prism(merged: bool) -> str:
    """The jump chain: a DTMC takes one of its enabled commands, evenly. If `merged`, one module has them all."""
    lines = ["dtmc"]
    for group in groups(merged):
        lines.append(f"module p{group[0]}")
        lines += [f"  b{i} : bool init true;" for i in group]
        lines += [f"  [] b{left(i)} -> (b{i}' = !b{i});" for i in group]
        lines.append("endmodule")
    lines.append(f'label "clear" = {" & ".join(f"!b{i}" for i in range(SIZE))};')
    return "\n".join(lines) + "\n"


def jani(merged: bool, steps: int | None = None) -> str:
    """The jump chain. With `steps` it counts its flips, and has a property that is decided after so many."""
    variables: list[Json] = [{"name": f"b{i}", "type": "bool", "initial-value": True} for i in range(SIZE)]
    counting: list[Json] = []
    properties: list[Json] = []
    if steps is not None:
        variables.append({"name": "flips", "type": "int", "initial-value": 0})
        counting.append({"ref": "flips", "value": {"op": "+", "left": "flips", "right": 1}})
        until: Json = {"op": "U", "left": any_set(0, SIZE), "right": {"op": "≥", "left": "flips", "right": steps}}
        values: Json = {"op": "Pmin", "exp": until}
        query: Json = {"op": "filter", "fun": "values", "values": values, "states": {"op": "initial"}}
        properties.append({"name": "lasts", "expression": query})

    def edge(i: int) -> Json:
        flip: Json = {"ref": f"b{i}", "value": {"op": "¬", "exp": f"b{i}"}}
        destination: Json = {"location": "wait", "assignments": [flip, *counting]}
        return {"location": "wait", "guard": {"exp": f"b{left(i)}"}, "destinations": [destination]}

    def automaton(group: range) -> Json:
        edges = [edge(i) for i in group]
        return {"name": f"p{group[0]}", "locations": [{"name": "wait"}], "initial-locations": ["wait"], "edges": edges}

    model = {
        "jani-version": 1,
        "name": "ring",
        "type": "dtmc",
        "variables": variables,
        "properties": properties,
        "automata": [automaton(group) for group in groups(merged)],
        "system": {"elements": [{"automaton": f"p{group[0]}"} for group in groups(merged)]},
    }
    return json.dumps(model)


def groups(merged: bool) -> list[range]:
    return [range(SIZE)] if merged else [range(i, i + 1) for i in range(SIZE)]


def any_set(start: int, end: int) -> Json:
    """Balanced, since SCAN limits the depth of JSON."""
    middle = (start + end) // 2
    return (
        f"b{start}" if start == middle else {"op": "∨", "left": any_set(start, middle), "right": any_set(middle, end)}
    )
