//! Values over time, in a bounded space.

/// The most points that one series has.
pub const MAX_POINTS: usize = 8192;

/// The values of some expressions over one run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trajectory {
    /// The points `[time, value]` of each expression of the query, to be joined by straight lines. A jump is two points
    /// at one time. A series that would be too long keeps the first, lowest, highest and last point of each short
    /// stretch.
    pub series: Vec<Vec<[f64; 2]>>,
    /// Whether the query's filter came true, which is where the series end. It is true if there is no filter.
    pub passes: bool,
}

/// Adds a value to a series. `is_timed` says whether the value moves while time passes, or only jumps.
pub fn extend(series: &mut Vec<[f64; 2]>, time: f64, value: f64, is_timed: bool) {
    if let Some(&[_, old]) = series.last().filter(|_| !is_timed) {
        push(series, [time, old]);
    }
    push(series, [time, value]);
}

fn push(series: &mut Vec<[f64; 2]>, point @ [_, value]: [f64; 2]) {
    match &mut series[..] {
        [.., last] if *last == point => {}
        [.., [_, before], last] if *before == value && last[1] == value => *last = point,
        _ => {
            if series.len() == MAX_POINTS {
                *series = thinned(series, point[0]);
            }
            series.push(point);
        }
    }
}

/// Returns about half as many points, by M4 aggregation: the first, lowest, highest and last of each stretch of time.
fn thinned(series: &[[f64; 2]], end: f64) -> Vec<[f64; 2]> {
    let stretch = |[time, _]: &[f64; 2]| (time / end * (MAX_POINTS / 8) as f64) as usize;
    let landmarks = series.chunk_by(|a, b| stretch(a) == stretch(b)).flat_map(|points| {
        let by_value = |a: &usize, b: &usize| points[*a][1].total_cmp(&points[*b][1]);
        let [lowest, highest] = [(0..points.len()).min_by(by_value), (0..points.len()).max_by(by_value)];
        let mut kept = [0, lowest.unwrap_or(0), highest.unwrap_or(0), points.len() - 1];
        kept.sort_unstable();
        kept.map(|position| points[position])
    });
    let mut landmarks: Vec<_> = landmarks.collect();
    landmarks.dedup();
    landmarks
}
