//! The command in a process that may not make memory executable.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

#[test]
fn without_executable_memory_a_long_job_stays_on_bytecode() {
    let spec = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/tank.utran");
    let mut command = Command::new(env!("CARGO_BIN_EXE_utran"));
    command.args(["check", spec, "--runs", "200", "--horizon", "20s", "--threads", "1", "--json"]);
    let free = command.output().unwrap();
    let forbid = || {
        let [flags, unused]: [libc::c_ulong; 2] = [libc::PR_MDWE_REFUSE_EXEC_GAIN.into(), 0];
        // SAFETY: the call takes no pointer. A kernel before 6.3 refuses it, and then the process is just as free.
        unsafe { libc::prctl(libc::PR_SET_MDWE, flags, unused, unused, unused) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, and touches no lock and no heap.
    let confined = unsafe { command.pre_exec(forbid) }.output().unwrap();
    assert!(!free.stdout.is_empty());
    assert_eq!(confined, free);
}
