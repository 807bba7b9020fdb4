//! Finds a row that sums up the others, which would be taken for the longest measurement.
//!
//! Such a row is known by its value. But honest times can add up by chance, as 1, 2 and 3 do, so something else must
//! speak for it too: how it is labelled, or that three or more different times add up to it at the end of the table.
//! Without that it is only a possible total.

use csv::StringRecord;

/// These words label a total.
pub const SUM_WORDS: [&str; 9] =
    ["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale", "\u{3c3}"];
/// These words are evidence of a total only if the row's value is too.
const HINTING_WORDS: [&str; 4] = ["all", "overall", "group", "combined"];
const MEAN_WORDS: [&str; 3] = ["average", "avg", "mean"];
/// A spreadsheet adds up exact values and saves rounded ones, so a total may be off by this share.
const TOLERANCE: f64 = 1e-3;
/// A total whose row has a word for one may be off by this share.
const WIDE_TOLERANCE: f64 = 0.02;
/// The number of rows that may follow a total: a mean, a maximum, a minimum and a count.
const STATISTICS: usize = 4;

/// The position of a row that is, or may be, a summary of others.
pub enum Summary {
    Evident(usize),
    /// The row has the largest time and the sum of those above it, but there is no other evidence.
    Possible(usize),
}

/// What the cells beside a time say about its row.
pub struct RowShape {
    /// The first cell, unless that is the time itself.
    label: String,
    /// A bit for each of the first columns whose cell is not empty.
    filled: u64,
    says_sum: bool,
    says_mean: bool,
    /// Some word of some cell is one for a total, as in `Total time`.
    hints_at_sum: bool,
}

/// The aggregates of some rows.
#[derive(Clone, Copy, Default)]
struct Aggregates {
    count: usize,
    sum: f64,
    least: f64,
    greatest: f64,
    /// The sum of those labels that are numbers.
    labels: f64,
    /// The columns that are filled in each of the rows.
    always_filled: u64,
}

impl RowShape {
    pub fn of(row: &StringRecord, column: usize) -> Self {
        let before = || row.iter().take(column);
        let says = |words: &[&str]| before().any(|cell| words.contains(&&*cell.trim_end_matches(':').to_lowercase()));
        let filled = row.iter().zip(0..u64::BITS).map(|(cell, bit)| u64::from(!cell.is_empty()) << bit).sum();
        let label = before().next().unwrap_or_default().into();
        let words = row.iter().flat_map(|cell| cell.split(|it: char| !it.is_alphabetic())).filter(|it| !it.is_empty());
        let hints_at_sum =
            words.map(str::to_lowercase).any(|it| SUM_WORDS.contains(&&*it) || HINTING_WORDS.contains(&&*it));
        Self { label, filled, says_sum: says(&SUM_WORDS), says_mean: says(&MEAN_WORDS), hints_at_sum }
    }

    fn number(&self) -> Option<f64> {
        self.label.parse().ok()
    }

    fn is_numbered(&self) -> bool {
        self.label.starts_with(char::is_numeric)
    }

    /// Returns whether this row's label is its neighbour's but for the digits, as `run 4` is beside `run 3`.
    fn continues(&self, neighbour: &Self, others: Aggregates) -> bool {
        let stem = |form: &Self| form.label.replace(char::is_numeric, "");
        // The first column may hold times too, and then has a total of its own.
        let is_next = self.number().zip(neighbour.number()).is_some_and(|(own, other)| own == other + 1.0);
        let is_a_total = !is_next && self.number().is_some_and(|own| is_near(own, others.labels));
        !self.label.is_empty() && stem(self) == stem(neighbour) && !is_a_total
    }
}

impl Aggregates {
    fn with(self, (time, form): &(f64, &RowShape)) -> Self {
        Self {
            count: self.count + usize::from(*time > 0.0),
            sum: self.sum + time,
            least: self.least.min(*time),
            greatest: self.greatest.max(*time),
            labels: self.labels + form.number().unwrap_or(0.0),
            always_filled: self.always_filled & form.filled,
        }
    }

    fn of(rows: &[(f64, &RowShape)]) -> Self {
        rows.iter().fold(Self { least: f64::INFINITY, always_filled: u64::MAX, ..Self::default() }, Self::with)
    }

    fn mean(self) -> f64 {
        self.sum / self.count as f64
    }

    fn adds_up_to(self, time: f64) -> bool {
        self.count >= 2 && is_near(time, self.sum)
    }

    fn has_statistic(self, value: f64) -> bool {
        [self.mean(), self.greatest, self.least, self.count as f64].into_iter().any(|it| is_near(value, it))
    }

    /// Returns whether so many different times are unlikely to add up to another by chance.
    fn rules_out_chance(self) -> bool {
        self.count >= 3 && !is_near(self.greatest, self.mean())
    }
}

/// Returns the first of these times that is evidently a summary of others, or else one that may be.
pub fn find(rows: &[(f64, &RowShape)]) -> Option<Summary> {
    if let [first, rest @ ..] = rows
        && let Some((_, below)) = rest.first()
        && is_total(first, below, Aggregates::of(rest), &[])
    {
        return Some(Summary::Evident(0));
    }
    let mut above = Aggregates::of(&[]);
    let greatest = Aggregates::of(rows).greatest;
    let mut are_all_numbers = true;
    let mut possible = None;
    for nth in 1..rows.len() {
        above = above.with(&rows[nth - 1]);
        let row @ (time, form) = &rows[nth];
        let (_, neighbour) = rows[nth - 1];
        let below = &rows[nth + 1..];
        // A total often comes with other statistics, in any order.
        let statistics = below.iter().take(STATISTICS).take_while(|(it, _)| above.has_statistic(*it)).count();
        let rest = if statistics == below.len() { &[] } else { below };
        let precedes_total = is_near(*time, above.mean())
            && below.split_first().is_some_and(|(next, rest)| is_total(next, form, above, rest));
        are_all_numbers &= neighbour.number().is_some();
        let ends_numbering = are_all_numbers && !form.is_numbered() && !form.label.is_empty();
        let is_called_mean = form.says_mean && *time <= above.greatest && below.len() <= 1;
        if is_total(row, neighbour, above, rest) || precedes_total || ends_numbering || is_called_mean {
            return Some(Summary::Evident(nth));
        }
        if *time == greatest && above.adds_up_to(*time) && !form.continues(neighbour, above) {
            possible = Some(Summary::Possible(nth));
        }
    }
    possible
}

/// Returns whether the row sums up `others`, of which `neighbour` is the nearest. The table goes on with `rest`.
fn is_total(
    (time, form): &(f64, &RowShape),
    neighbour: &RowShape,
    others: Aggregates,
    rest: &[(f64, &RowShape)],
) -> bool {
    let is_called_sum = form.says_sum && *time >= others.greatest;
    let is_roughly_sum = others.count >= 2 && (time - others.sum).abs() <= WIDE_TOLERANCE * others.sum;
    if is_called_sum || is_roughly_sum && form.hints_at_sum && !neighbour.hints_at_sum {
        return true;
    } else if !others.adds_up_to(*time) {
        return false;
    }
    // A row that is like the next one does not stand out: it is just where the notes end, say.
    let next = rest.first().map(|(_, next)| *next);
    let lacks_a_cell = others.always_filled & next.map_or(u64::MAX, |next| next.filled) & !form.filled != 0;
    let has_odd_label = next
        .into_iter()
        .chain([neighbour])
        .all(|other| form.label.is_empty() != other.label.is_empty() || form.is_numbered() != other.is_numbered());
    let ends_a_group = || rest.is_empty() || !form.label.is_empty() && has_subtotal(rest, *time);
    match form.continues(neighbour, others) {
        true => lacks_a_cell && others.rules_out_chance(),
        false => lacks_a_cell || has_odd_label || others.rules_out_chance() && ends_a_group(),
    }
}

/// Returns whether the first of these rows add up to the next as well, and not just by repeating the earlier group.
fn has_subtotal(rows: &[(f64, &RowShape)], earlier: f64) -> bool {
    let mut group = Aggregates::of(&[]);
    rows.iter().any(|row @ (time, _)| {
        let is_subtotal = group.adds_up_to(*time) && *time != earlier;
        group = group.with(row);
        is_subtotal
    })
}

fn is_near(value: f64, other: f64) -> bool {
    (value - other).abs() <= TOLERANCE * other
}
