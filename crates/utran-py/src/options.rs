//! A check as Python asks for it: without the GIL, and until Ctrl-C.

use std::cell::Cell;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use utran::{CancelToken, Check, Method};

use crate::cluster::Dask;
use crate::exception;

/// Taking the GIL may have to wait for other threads, so it is not done for each report of progress.
const BETWEEN_SIGNALS: Duration = Duration::from_millis(100);

#[derive(FromPyObject)]
pub struct Options {
    method: Option<String>,
    runs: Option<u64>,
    max_runs: Option<u64>,
    confidence: Option<f64>,
    width: Option<f64>,
    indifference: Option<f64>,
    seed: u64,
    threads: Option<usize>,
    time_limit: Option<f64>,
    memory_limit: Option<u64>,
    cluster: Option<Py<PyAny>>,
}

impl Options {
    pub fn run<T: Send>(&self, py: Python, work: impl FnOnce(Check) -> Result<T, utran::Error> + Send) -> PyResult<T> {
        let method = self.method.as_deref().map(Method::named).transpose().map_err(exception)?;
        let dask = self.cluster.as_ref().map(|it| Dask::new(it.clone_ref(py)));
        py.detach(move || {
            let cancel = CancelToken::new();
            let start = Instant::now();
            let interruption = Cell::new(None);
            let mut last_look = start;
            let limit = self.time_limit.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
            let _alarm = limit.map(|limit| cancel.cancel_after(limit));
            let mut check = self.check().cancel_with(&cancel).on_progress(|_| {
                if last_look.elapsed() >= BETWEEN_SIGNALS {
                    last_look = Instant::now();
                    if let Err(signal) = Python::attach(|py| py.check_signals()) {
                        interruption.set(Some(signal));
                        cancel.cancel();
                    }
                }
            });
            check = dask.iter().fold(check, |check, dask| check.on_cluster(dask));
            let result = work(method.into_iter().fold(check, Check::method));
            match interruption.take().or_else(|| dask.as_ref()?.interruption()) {
                Some(signal) => Err(signal),
                None => result.map_err(exception),
            }
        })
    }

    fn check<'a>(&self) -> Check<'a> {
        let mut check = Check::new().seed(self.seed);
        check = self.runs.into_iter().fold(check, Check::runs);
        check = self.max_runs.into_iter().fold(check, Check::max_runs);
        check = self.confidence.into_iter().fold(check, Check::confidence);
        check = self.width.into_iter().fold(check, Check::width);
        check = self.indifference.into_iter().fold(check, Check::indifference);
        check = self.memory_limit.into_iter().fold(check, Check::memory_limit);
        self.threads.into_iter().fold(check, Check::threads)
    }
}
