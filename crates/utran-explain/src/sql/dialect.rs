//! The statements of a script, as each database wants them. Every name of the spec is written as a quoted identifier.

use utran_graph::{AccessKind, Columns, DataId, Graph, Item, Level, Transaction, Word};
use utran_patterns::Dialect;

/// A name keeps at most this many bytes, since the databases limit their identifiers to 63 or 64.
const MAX_NAME_BYTES: usize = 48;

pub struct Writer<'a> {
    pub dialect: Dialect,
    pub graph: &'a Graph,
}

impl Writer<'_> {
    /// Says how to run the script. `awk` keeps one client open for each connection, and hands it its lines.
    pub fn instructions(&self) -> String {
        let client = match self.dialect {
            Dialect::Postgresql => "psql -X -a",
            Dialect::Mysql => "mysql --force --unbuffered --verbose --comments test",
            Dialect::Sqlite | Dialect::SqliteWal => "sqlite3 -echo test.db",
        };
        let journal = match self.dialect {
            Dialect::Postgresql | Dialect::Mysql => "",
            Dialect::Sqlite => "/* 0 */ PRAGMA journal_mode = DELETE;\n",
            Dialect::SqliteWal => "/* 0 */ PRAGMA journal_mode = WAL;\n",
        };
        format!(
            "-- Each writes its own number. Connection 0 sets the tables up, and replaces any earlier ones of these names.\n\
             -- Give each line in turn to the connection that it names, and go on even if it waits. This does that:\n\
             --\n\
             --   awk '$1 == \"/*\" {{ c = \"{client} # \" $2; print | c; fflush(c); system(\"sleep 0.2\") }}' FILE\n\n\
             {journal}"
        )
    }

    /// Returns the statements that make a table with these rows.
    pub fn table(&self, data: DataId, rows: impl Iterator<Item = Item>) -> Vec<String> {
        let (name, keys) = (self.table_name(data), self.keys(data));
        let columns = keys.iter().cloned().chain(self.columns(data, self.graph.data[data].all_columns()));
        let columns = Vec::from_iter(columns.map(|column| format!("{column} BIGINT")));
        let create = format!("CREATE TABLE {name} ({}, PRIMARY KEY ({}));", columns.join(", "), keys.join(", "));
        [format!("DROP TABLE IF EXISTS {name};"), create]
            .into_iter()
            .chain(rows.map(|row| self.insert(row, 0)))
            .collect()
    }

    pub fn begin(&self, transaction: &Transaction, level: Option<Level>) -> String {
        let level = level.unwrap_or_default().word().replace('_', " ").to_uppercase();
        let read_only = if transaction.is_read_only { " READ ONLY" } else { "" };
        match self.dialect {
            Dialect::Postgresql => format!("BEGIN ISOLATION LEVEL {level}{read_only};"),
            Dialect::Mysql => format!("SET TRANSACTION ISOLATION LEVEL {level}; START TRANSACTION{read_only};"),
            Dialect::Sqlite | Dialect::SqliteWal => {
                let immediate = if transaction.begins_immediately { " IMMEDIATE" } else { "" };
                format!("PRAGMA busy_timeout = {}; BEGIN{immediate};", self.graph.busy_milliseconds())
            }
        }
    }

    /// Returns the statement for a step on the rows from one to another, by which a connection writes this number.
    pub fn access(&self, kind: AccessKind, columns: Columns, [first, last]: [Item; 2], number: usize) -> String {
        let (table, columns) = (self.table_name(first.data), self.columns(first.data, columns));
        let ends = self.keys(first.data).into_iter().zip(self.key(first).into_iter().zip(self.key(last)));
        let tests = ends.map(|(key, (first, last))| match first == last {
            true => format!("{key} = {first}"),
            false => format!("{key} BETWEEN {first} AND {last}"),
        });
        let rows = Vec::from_iter(tests).join(" AND ");
        let select =
            |what: &[String], lock: &str| format!("SELECT {} FROM {table} WHERE {rows}{lock};", what.join(", "));
        let update = |value: &dyn Fn(&str) -> String| {
            let settings = Vec::from_iter(columns.iter().map(|column| format!("{column} = {}", value(column))));
            format!("UPDATE {table} SET {} WHERE {rows};", settings.join(", "))
        };
        match (kind, self.dialect) {
            (AccessKind::Read, _) => select(&columns, ""),
            (AccessKind::Scan, _) => select(&[self.keys(first.data), columns.clone()].concat(), ""),
            (AccessKind::ReadForUpdate, Dialect::Postgresql | Dialect::Mysql) => select(&columns, " FOR UPDATE"),
            (AccessKind::ReadForUpdate, Dialect::Sqlite | Dialect::SqliteWal) => {
                format!("{} {}", update(&str::to_owned), select(&columns, ""))
            }
            (AccessKind::Write | AccessKind::Update, _) => update(&|_| number.to_string()),
            (AccessKind::Insert, _) => self.insert(first, number),
            (AccessKind::Delete, _) => format!("DELETE FROM {table} WHERE {rows};"),
        }
    }

    fn insert(&self, row: Item, number: usize) -> String {
        let values = std::iter::repeat_n(number as i64, self.graph.data[row.data].columns.len().max(1));
        let values = Vec::from_iter(self.key(row).into_iter().chain(values).map(|value| value.to_string()));
        format!("INSERT INTO {} VALUES ({});", self.table_name(row.data), values.join(", "))
    }

    /// The prefix keeps the script away from tables that the database has of its own, and the number keeps names apart
    /// that it would take for the same.
    fn table_name(&self, data: DataId) -> String {
        self.quoted(&format!("utran{}_{}", data.index() + 1, self.graph.data[data].name))
    }

    /// A single item is a table with the one key 0.
    fn key(&self, Item { data, row }: Item) -> Vec<i64> {
        let data = &self.graph.data[data];
        if data.is_array() { data.key_of(row).collect() } else { vec![0] }
    }

    fn keys(&self, data: DataId) -> Vec<String> {
        let count = self.graph.data[data].dimensions.len().max(1);
        (1..=count).map(|nth| self.quoted(&format!("utran_key{nth}"))).collect()
    }

    fn columns(&self, data: DataId, columns: Columns) -> Vec<String> {
        let names = &self.graph.data[data].columns;
        columns.positions().map(|position| self.quoted(names.get(position).map_or("value", String::as_str))).collect()
    }

    fn quoted(&self, name: &str) -> String {
        let quote = match self.dialect {
            Dialect::Mysql => "`",
            Dialect::Postgresql | Dialect::Sqlite | Dialect::SqliteWal => "\"",
        };
        let name = on_one_line(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
        format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)))
    }
}

/// Returns a text with nothing in it that could end a line.
pub fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
