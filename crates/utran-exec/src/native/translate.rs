//! Translates a program to machine code with Cranelift. Each routine becomes one function, and tail calls join them.

mod arithmetic;
mod routine;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};
use utran_automata::Math;
use utran_automata::model::Slot;

use crate::bytecode::{Op, Routine};
use crate::image::{Image, Role};
use crate::random::RunKey;

/// Past these, translating would take minutes, offsets would not fit in 32 bits, or the stack might not suffice.
const MAX_INSTRUCTIONS: u64 = 4_000_000;
const MAX_WORDS: usize = 1 << 27;
const MAX_FUNCTIONS: usize = 2_000;
/// The address space that is reserved for each instruction. It is used only as far as it is needed.
const BYTES_AN_INSTRUCTION: usize = 256;

pub struct Translation {
    pub module: JITModule,
    pub entry: *const u8,
    pub routines: Box<[usize]>,
    pub table: Box<[usize]>,
    pub functions: Box<[Math]>,
}

/// What the translation of each routine refers to.
struct Links<'a> {
    image: &'a Image<'a>,
    /// The size of the memory, which is a power of two and at least as large as the program's.
    words: usize,
    ids: Vec<FuncId>,
    /// The dispatch table, whose length is a power of two.
    table: &'a [usize],
    functions: &'a [Math],
}

pub fn program(image: &Image, stop: &dyn Fn() -> bool) -> Option<Translation> {
    let functions = image.routines.iter().filter(|routine| routine.result.is_some()).count();
    if image.instructions > MAX_INSTRUCTIONS || image.memory.len() > MAX_WORDS || functions > MAX_FUNCTIONS {
        return None;
    }
    let mut builder = JITBuilder::with_isa(host()?, cranelift_module::default_libcall_names());
    let bytes = (image.instructions as usize + image.routines.len() + 1024) * BYTES_AN_INSTRUCTION;
    builder.memory_provider(Box::new(ArenaMemoryProvider::new_with_size(bytes).ok()?));
    let mut module = JITModule::new(builder);

    let declare = |routine| module.declare_anonymous_function(&signature(image, routine)).ok();
    let ids = image.routines.iter().map(declare).collect::<Option<_>>()?;
    let mut table = vec![0; image.table.len().next_power_of_two()].into_boxed_slice();
    let functions = math_functions(image);
    let links =
        Links { image, words: image.memory.len().next_power_of_two(), ids, table: &table, functions: &functions };
    let mut context = module.make_context();
    let mut scratch = FunctionBuilderContext::new();
    for (routine, id) in image.routines.iter().zip(&links.ids) {
        context.func.signature = signature(image, routine);
        routine::translate(&links, routine, &mut module, FunctionBuilder::new(&mut context.func, &mut scratch))?;
        module.define_function(*id, &mut context).ok().filter(|()| !stop())?;
        module.clear_context(&mut context);
    }
    let entry = entry(&mut module, image)?;
    module.finalize_definitions().ok()?;

    let address = |(routine, id): (&Routine, &FuncId)| match routine.result {
        None => module.get_finalized_function(*id) as usize,
        Some(_) => 0,
    };
    let routines: Box<[usize]> = image.routines.iter().zip(&links.ids).map(address).collect();
    for (entry, routine) in table.iter_mut().zip(image.table.iter().cycle()) {
        *entry = routines[routine.0 as usize];
    }
    let entry = module.get_finalized_function(entry);
    Some(Translation { module, entry, routines, table, functions })
}

fn host() -> Option<OwnedTargetIsa> {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    // Tail calls need frame pointers.
    for (name, value) in [
        ("opt_level", "speed"),
        ("preserve_frame_pointers", "true"),
        ("enable_verifier", verifies),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).ok()?;
    }
    crate::HAS_MACHINE_CODE.then_some(())?;
    cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()
}

/// Returns the parameters that are passed as arguments and not through memory.
fn passed<'a>(image: &'a Image, routine: &'a Routine) -> impl Iterator<Item = Slot> + 'a {
    routine.parameters.iter().copied().filter(|slot| image.roles.get(slot) == Some(&Role::Temporary))
}

/// A routine takes the memory, a record and its parameters. It returns whether it gave up, and its result.
fn signature(image: &Image, routine: &Routine) -> Signature {
    let mut signature = Signature::new(CallConv::Tail);
    signature.params = vec![AbiParam::new(I64); 2 + passed(image, routine).count()];
    signature.returns.push(AbiParam::new(I32));
    signature.returns.extend(routine.result.map(|_| AbiParam::new(I64)));
    signature
}

/// Defines the trampoline from the platform's calling convention to that of the routines.
fn entry(module: &mut JITModule, image: &Image) -> Option<FuncId> {
    let mut context = module.make_context();
    let mut scratch = FunctionBuilderContext::new();
    context.func.signature.params = vec![AbiParam::new(I64); 3];
    context.func.signature.returns = vec![AbiParam::new(I32)];
    let id = module.declare_anonymous_function(&context.func.signature).ok()?;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let block = builder.create_block();
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    let [memory, record, routine] = *builder.block_params(block) else { return None };
    let callee = builder.import_signature(signature(image, &Routine::default()));
    let call = builder.ins().call_indirect(callee, routine, &[memory, record]);
    let status = builder.inst_results(call)[0];
    builder.ins().return_(&[status]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
    module.define_function(id, &mut context).ok().map(|()| id)
}

fn math_functions(image: &Image) -> Box<[Math]> {
    let mut functions = Vec::new();
    for op in image.routines.iter().flat_map(|routine| &routine.ops) {
        if let Op::Math { function, .. } = op
            && !functions.contains(function)
        {
            functions.push(*function);
        }
    }
    functions.into()
}

/// Computes a function that has no instruction, on behalf of machine code. It returns NaN if the function fails.
pub extern "C" fn apply(function: &Math, a: f64, b: f64, c: f64, key: u64, stream: &mut i64) -> f64 {
    function.apply([a, b, c], || RunKey(key).uniform(stream)).unwrap_or(f64::NAN)
}
