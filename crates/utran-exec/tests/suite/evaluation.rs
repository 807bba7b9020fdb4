//! Compiled functions return the same values, leave the same state and have the same faults as their terms.

use utran_automata::{Fault, Model};
use utran_exec::random::RunKey;
use utran_exec::{BackEnd, Failure, Grid, HAS_MACHINE_CODE, Machine, Program, Scope, Trap};

use crate::common::{evaluate, last_call, resolve};

/// The inputs `a` and `b` take the first two slots. The arrays are of the sizes that are copied word by word, copied
/// in a loop, and reset page by page.
const PRELUDE: &str = "
    typedef int[-2147483648, 2147483647] wide;
    wide a, b;
    int n, short[3] = {4, 5, 6}, long[12], other[12], large[2000];
    double r;
    clock x;
    int next() { return ++n; }
    int pair(int p, int q) { return p * 10 + q; }
    void swap(int &p, int &q) { int t = p; p = q; q = t; }
    int spoil(int v[3]) { v[0] = 0; return v[1]; }
    int positive(wide v) { if (v > 0) return 1; }";

const INPUTS: [i64; 9] = [i32::MIN as i64, -7, -1, 0, 1, 2, 31, 32, i32::MAX as i64];

/// Returns the words of the variables that are a part of the state.
fn state(model: &Model, memory: &[i64]) -> Vec<i64> {
    let variables = model.variables.iter().filter(|variable| variable.storage.is_state());
    variables.flat_map(|variable| variable.slots.clone()).map(|slot| memory[slot as usize]).collect()
}

/// Runs the body on both back ends for each pair of inputs, and returns the faults that it has had.
#[track_caller]
fn assert_agreement(body: &str) -> Vec<Fault> {
    let model = resolve(&format!("{PRELUDE} wide f() {{ {body} }}")).unwrap();
    let call = last_call(&model);
    let mut faults = Vec::new();
    for back_end in [BackEnd::Bytecode, BackEnd::MachineCode] {
        let mut program = Program::compile(&model, std::slice::from_ref(&call), Grid::new(100.0), Scope::Whole);
        program.back_end = back_end;
        let mut machine = Machine::new(&program);
        machine.warm_up(0, &|| false);
        let is_native = back_end == BackEnd::MachineCode && HAS_MACHINE_CODE;
        assert_eq!(program.has_machine_code(), is_native);
        for inputs in INPUTS.into_iter().flat_map(|a| INPUTS.map(|b| [a, b])) {
            let mut memory = model.memory.clone();
            memory[..2].copy_from_slice(&inputs);
            let expected = match evaluate(&model, &call, &mut memory) {
                Ok(value) => Ok((value, state(&model, &memory))),
                Err(_) if is_native => Err(Failure::NeedsBytecode),
                Err(fault) => {
                    faults.push(fault.clone());
                    Err(Failure::Trap(Trap::Fault(fault), None, None))
                }
            };
            machine.reset(RunKey::new(1, 0));
            machine.memory_mut()[..2].copy_from_slice(&inputs);
            let found = machine.probe(0).map(|value| (value, state(&model, machine.memory())));
            assert!(found.map_err(|failure| *failure) == expected, "{body} on {back_end:?}, with {inputs:?}");
        }
    }
    faults
}

#[test]
fn each_operator_agrees_as_a_value_as_a_condition_and_with_a_constant() {
    for op in "* / % + - << >> <? >? < <= >= > == != & ^ | && || imply".split(' ') {
        assert_agreement(&format!("return a {op} b;"));
        assert_agreement(&format!("if (a {op} b) return 7; return a {op} 2;"));
    }
}

#[test]
fn doubles_and_clocks_agree_to_the_last_bit() {
    for body in [
        "r = a / 3.0 + b * 0.1 - 1; return r < b;",
        "r = fma(a, 0.5, b) <? pow(b, 2); return fint(r);",
        "r = sqrt(a) / b; return r != 1;",
        "x = b % 50; r = x + 1; return x >= a % 50;",
    ] {
        assert_agreement(body);
    }
}

#[test]
fn side_effects_happen_in_the_order_of_evaluation() {
    for body in [
        "return n + next() * 10 + next() * 100 + n * 1000;",
        "return pair(n, pair(next(), b % 9)) + pair(a % 9, next());",
        "short[n++] += 10; return short[n++]--;",
        "short[n] = next(); return a > 0 && next() > 0 || b > 0 ? n : -next();",
    ] {
        assert_eq!(assert_agreement(body), []);
    }
}

#[test]
fn loops_quantifiers_references_and_copies_agree() {
    let is_not_inlined = format!("{} return n;", "n = (n + a % 5) % 100; ".repeat(30));
    for body in [
        "while (b != 0) { wide t = a % b; a = b; b = t; } return a;",
        "int k[2]; do k[1]++; while (k[1] < a % 5); return k[0] + k[1];",
        "for (i : int[0, 2]) if (short[i] == a + 4) return i; return -1;",
        "return (sum (i : int[0, 2]) short[i] * i) + (exists (i : int[0, 2]) i == a) + (forall (i : int[0, 2]) i < b);",
        "swap(short[a], short[b]); return spoil(short) + short[0];",
        "long[a & 7] = 3; other = long; return other[b & 7];",
        "return ++large[a & 1023] + large[b & 1023];",
        &is_not_inlined,
    ] {
        assert_agreement(body);
    }
}

#[test]
fn bytecode_reports_each_fault_and_machine_code_gives_up_on_it() {
    let cases = [
        ("return 1 / a;", "division by zero"),
        ("return a * b;", "a result does not fit in 32 bits"),
        ("return 1 >> a;", "a shift by less than 0 or more than 31 bits"),
        ("r = ln(a); return 0;", "a result is not a finite number"),
        ("x = a % 50; return 0;", "a clock is set to a negative value"),
        ("return short[a];", "an index of `short` is 31, outside 0..2"),
        ("return pair(0, a);", "`q` of `pair` is 2147483647, outside -32768..32767"),
        ("return positive(a);", "a function ends without returning a value"),
    ];
    for (body, words) in cases {
        assert!(assert_agreement(body).iter().any(|fault| fault.to_string() == words), "{body}");
    }
}
