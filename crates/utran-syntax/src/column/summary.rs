//! Finds a row that sums up the others, which would be taken for the longest measurement.
//!
//! Such a row is known by its value. But honest times can add up by chance, as 1, 2 and 3 do, so something else must
//! speak for it too: how it is labelled, or that three or more different times add up to it at the end of the table.

use csv::StringRecord;

const SUM_WORDS: [&str; 9] =
    ["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale", "\u{3c3}"];
const MEAN_WORDS: [&str; 3] = ["average", "avg", "mean"];
/// A spreadsheet adds up exact values and saves rounded ones, so a total may be off by this share.
const TOLERANCE: f64 = 1e-3;

/// What the cells beside a time say about its row.
pub struct Form {
    /// The first cell, unless that is the time itself.
    label: String,
    /// A bit for each of the first columns whose cell is not empty.
    filled: u64,
    says_sum: bool,
    says_mean: bool,
}

/// What some rows come to.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: usize,
    sum: f64,
    greatest: f64,
    /// The sum of those labels that are numbers.
    labels: f64,
    /// The columns that are filled in each of the rows.
    always_filled: u64,
}

impl Form {
    pub fn of(row: &StringRecord, column: usize) -> Self {
        let before = || row.iter().take(column);
        let says = |words: &[&str]| before().any(|cell| words.contains(&&*cell.trim_end_matches(':').to_lowercase()));
        let filled = row.iter().zip(0..u64::BITS).map(|(cell, bit)| u64::from(!cell.is_empty()) << bit).sum();
        let label = before().next().unwrap_or_default().into();
        Self { label, filled, says_sum: says(&SUM_WORDS), says_mean: says(&MEAN_WORDS) }
    }

    fn number(&self) -> Option<f64> {
        self.label.parse().ok()
    }

    fn is_numbered(&self) -> bool {
        self.label.starts_with(char::is_numeric)
    }

    /// Whether its label is the neighbour's but for the digits, as `run 4` is beside `run 3`.
    fn continues(&self, neighbour: &Self, others: Tally) -> bool {
        let stem = |form: &Self| form.label.replace(char::is_numeric, "");
        // The first column may hold times too, and then has a total of its own.
        let is_next = self.number().zip(neighbour.number()).is_some_and(|(own, other)| own == other + 1.0);
        let is_a_total = !is_next && self.number().is_some_and(|own| is_near(own, others.labels));
        !self.label.is_empty() && stem(self) == stem(neighbour) && !is_a_total
    }
}

impl Tally {
    fn with(self, (time, form): &(f64, &Form)) -> Self {
        Self {
            count: self.count + usize::from(*time > 0.0),
            sum: self.sum + time,
            greatest: self.greatest.max(*time),
            labels: self.labels + form.number().unwrap_or(0.0),
            always_filled: self.always_filled & form.filled,
        }
    }

    fn of(rows: &[(f64, &Form)]) -> Self {
        rows.iter().fold(Self { always_filled: u64::MAX, ..Self::default() }, Self::with)
    }

    fn mean(self) -> f64 {
        self.sum / self.count as f64
    }

    /// Whether so many different times are unlikely to add up to another by chance.
    fn is_telling(self) -> bool {
        self.count >= 3 && !is_near(self.greatest, self.mean())
    }
}

/// The position of the first of these times that is a summary of others.
pub fn find(rows: &[(f64, &Form)]) -> Option<usize> {
    if let [first, rest @ ..] = rows
        && let Some((_, below)) = rest.first()
        && is_total(first, below, Tally::of(rest), true)
    {
        return Some(0);
    }
    let mut above = Tally::of(&[]);
    let mut are_all_numbers = true;
    (1..rows.len()).find(|&nth| {
        above = above.with(&rows[nth - 1]);
        let (row @ (time, form), (_, neighbour)) = (&rows[nth], rows[nth - 1]);
        // A total and a mean often come together, in either order.
        let next = rows.get(nth + 1);
        let is_at_end = next.is_none_or(|(next, _)| is_near(*next, above.mean()));
        let precedes_total =
            is_near(*time, above.mean()) && next.is_some_and(|next| is_total(next, form, above, nth + 2 == rows.len()));
        are_all_numbers &= neighbour.number().is_some();
        let ends_numbering = are_all_numbers && !form.is_numbered() && !form.label.is_empty();
        let is_called_mean = form.says_mean && *time <= above.greatest && nth + 2 >= rows.len();
        is_total(row, neighbour, above, is_at_end) || precedes_total || ends_numbering || is_called_mean
    })
}

fn is_total((time, form): &(f64, &Form), neighbour: &Form, others: Tally, is_at_end: bool) -> bool {
    let is_sum = others.count >= 2 && is_near(*time, others.sum);
    let is_called_sum = form.says_sum && *time >= others.greatest;
    let lacks_a_cell = others.always_filled & !form.filled != 0;
    let has_odd_label =
        form.label.is_empty() != neighbour.label.is_empty() || form.is_numbered() != neighbour.is_numbered();
    let stands_out = match form.continues(neighbour, others) {
        true => lacks_a_cell && others.is_telling(),
        false => lacks_a_cell || has_odd_label || is_at_end && others.is_telling(),
    };
    is_called_sum || is_sum && stands_out
}

fn is_near(value: f64, other: f64) -> bool {
    (value - other).abs() <= TOLERANCE * other
}
