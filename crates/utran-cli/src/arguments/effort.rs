//! The flags that say how many runs are made, and how.

use std::time::Duration;

use clap::Args;

#[derive(Args)]
pub struct Effort {
    /// Make exactly this many runs [default: as many as it takes to decide]
    #[arg(long, value_name = "N")]
    pub runs: Option<u64>,

    /// Give up what is still open after this many runs [default: 100,000, or more for many nines]
    #[arg(long, value_name = "N", conflicts_with = "runs")]
    pub max_runs: Option<u64>,

    /// The confidence of each interval [default: the spec's, or 99%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub confidence: Option<f64>,

    /// The same seed gives the same result
    #[arg(long, default_value_t = 1)]
    pub seed: u64,

    /// The result does not depend on this [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,

    /// How to check; both simulate
    #[arg(long, default_value = "auto", value_parser = method, value_name = "auto|statistical")]
    pub method: Method,

    /// Stop after this much real time, such as 30s or 5min, and report what has been shown
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub time_limit: Option<Duration>,
}

#[derive(Args, Default)]
pub struct Precision {
    /// Go on until each probability's interval is at most this wide, like 0.01 or 1%
    #[arg(long, value_name = "SHARE", value_parser = share, conflicts_with = "runs")]
    pub width: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Method {
    Statistical,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    // Moving the point in the text keeps 99.9% at the double nearest to 0.999.
    text.strip_suffix('%').and_then(|number| format!("{}e-2", number.trim()).parse().ok()).ok_or("write it like 99.9%")
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    percentage(text).or_else(|_| text.parse()).map_err(|_| "write it like 0.01 or 1%")
}

fn method(text: &str) -> Result<Method, String> {
    match text {
        "auto" | "statistical" => Ok(Method::Statistical),
        "exhaustive" | "parameterized" => Err(format!("`{text}` is not supported in this version; use `statistical`")),
        _ => Err("use `auto` or `statistical`".into()),
    }
}
