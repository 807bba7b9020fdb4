//! Writing the SQL scripts of a check to files.

use std::path::Path;

use utran::{Account, Error, Spec};
use utran_source::Code;

use crate::{files, outputs};

/// Makes the folder, and fails before the work if the spec's protocol has no SQL.
pub fn prepare(spec: &Spec, folder: &Path) -> Result<(), Error> {
    if !spec.has_sql() {
        let hint = "choose `concurrency postgresql`, `innodb`, `sqlite` or `sqlite_wal`";
        return Err(Error::plain(Code::Usage, "this protocol is not that of a database with SQL", hint));
    }
    outputs::create_folder(folder)
}

/// Writes each script, and returns a line for each violation that says where, or why it has none.
pub fn write(accounts: &[Account], folder: &Path) -> Result<String, Error> {
    let line = |Account { property, sql, .. }: &Account| {
        let Some(sql) = sql else {
            return Ok(format!("No script for {property}: it rests on times, or on too many transactions.\n"));
        };
        let is_same = |path: &Path| std::fs::read(path).is_ok_and(|earlier| earlier == sql.as_bytes());
        let path = outputs::create_beside_others(folder, (property, "sql"), sql, is_same)?;
        Ok(format!("The script for {property} is {}.\n", files::name(&path)))
    };
    accounts.iter().map(line).collect()
}
