//! The package's `_dask.Cluster`, as a cluster of the engine.

use std::cell::Cell;
use std::io;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use utran_sim::Cluster;

pub struct Dask {
    cluster: Py<PyAny>,
    /// Such as Ctrl-C, which is no failure of the cluster.
    interruption: Cell<Option<PyErr>>,
}

pub fn connect(address: &str) -> io::Result<Box<dyn Cluster>> {
    let cluster = Python::attach(|py| Ok(py.import("utran._dask")?.call_method1("connect", (address,))?.unbind()));
    Ok(Box::new(Dask::new(cluster.map_err(|error: PyErr| io::Error::other(error.to_string()))?)))
}

impl Dask {
    pub fn new(cluster: Py<PyAny>) -> Self {
        Self { cluster, interruption: Cell::new(None) }
    }

    pub fn interruption(&self) -> Option<PyErr> {
        self.interruption.take()
    }

    fn ask<T>(&self, question: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> io::Result<T> {
        Python::attach(|py| {
            question(self.cluster.bind(py)).map_err(|error| {
                let told = io::Error::other(error.to_string());
                if !error.is_instance_of::<PyException>(py) {
                    self.interruption.set(Some(error));
                }
                told
            })
        })
    }
}

impl Cluster for Dask {
    fn workers(&self) -> io::Result<usize> {
        self.ask(|cluster| cluster.call_method0("workers")?.extract())
    }

    fn send(&self, job: &[u8], order: Vec<u8>) -> io::Result<()> {
        self.ask(|cluster| cluster.call_method1("send", (job, order)).map(drop))
    }

    fn receive(&self) -> io::Result<Option<Vec<u8>>> {
        self.ask(|cluster| cluster.call_method0("receive")?.extract())
    }

    fn forget(&self) -> io::Result<()> {
        self.ask(|cluster| cluster.call_method0("forget").map(drop))
    }
}
