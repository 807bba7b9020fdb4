//! Servers whose mean response times and losses queueing theory gives. The formulas are in any textbook, such as
//! Kleinrock's "Queueing Systems", volume 1.

use utran::margins::ActorMargins;
use utran::{Check, Spec};

const RUNS: u64 = 20;
/// This is the quantile of Student's t with 19 degrees of freedom, for a confidence of 99.9%.
const T: f64 = 3.883;

/// Asserts that a figure agrees with its exact value when jobs come at the rate 1. Each run gives one figure, and the
/// confidence interval is that of their mean.
#[track_caller]
fn assert_agrees(database: &str, job: &str, figure: fn(&ActorMargins) -> f64, exact: f64) {
    let text = format!(
        "database {{ {database} }}  device disk  check {{ horizon 12000  warmup 500 }}
         transaction Job {{ interarrival exponential(1)  {job} }}"
    );
    let spec = Spec::parse(&text).unwrap();
    let run = |seed| figure(&spec.check(Check::new().runs(1).seed(seed)).unwrap().margins().actors[0]);
    let figures: Vec<_> = (1..=RUNS).map(run).collect();
    let mean = figures.iter().sum::<f64>() / RUNS as f64;
    let variance = figures.iter().map(|figure| (figure - mean).powi(2)).sum::<f64>() / (RUNS - 1) as f64;
    let half_width = T * (variance / RUNS as f64).sqrt();
    assert!((mean - exact).abs() <= half_width, "{job}: {mean} ± {half_width}, and not {exact}");
    assert!(half_width < 0.06 * exact, "{job}: ± {half_width} would agree with too much");
}

fn response(job: &ActorMargins) -> f64 {
    assert_eq!(job.dropped, 0);
    job.response.unwrap().mean
}

fn loss(job: &ActorMargins) -> f64 {
    job.dropped as f64 / job.jobs as f64
}

/// Returns the mean response time of an M/M/c queue, by Erlang's C formula.
fn mmc_response(servers: i32, service: f64) -> f64 {
    let term = |n: i32| (1..=n).map(|k| service / f64::from(k)).product::<f64>();
    let spare = f64::from(servers) - service;
    let all_busy = term(servers) * f64::from(servers) / spare;
    service + all_busy / ((0..servers).map(term).sum::<f64>() + all_busy) * service / spare
}

#[test]
fn responses_are_those_of_m_m_1_whether_the_server_is_a_worker_a_cpu_or_a_device() {
    for (database, job) in [
        ("cpus unlimited", "queue 200  begin  compute takes exponential(0.7)  commit"),
        ("cpus 1", "workers 8  queue 200  begin  compute takes exponential(0.7)  commit"),
        ("cpus unlimited", "workers 8  queue 200  begin  commit waits exponential(0.7) on disk"),
    ] {
        assert_agrees(database, job, response, 0.7 / (1.0 - 0.7));
    }
}

#[test]
fn responses_are_those_of_m_m_c_whether_workers_or_cpus_are_short() {
    for (database, workers) in [("cpus unlimited", 3), ("cpus 3", 12)] {
        let job = format!("workers {workers}  queue 200  begin  compute takes exponential(2.2)  commit");
        assert_agrees(database, &job, response, mmc_response(3, 2.2));
    }
}

#[test]
fn responses_are_those_of_m_d_1_for_a_fixed_service_time() {
    let job = "queue 200  begin  compute takes 0.7  commit";
    assert_agrees("cpus 1", job, response, 0.7 + 0.7 * 0.7 / (2.0 * (1.0 - 0.7)));
}

#[test]
fn a_bounded_queue_loses_as_many_jobs_as_m_m_1_k() {
    for (load, room) in [(0.9_f64, 4), (1.5, 2)] {
        let job = format!("queue {}  begin  compute takes exponential({load})  commit", room - 1);
        assert_agrees("cpus 1", &job, loss, (1.0 - load) * load.powi(room) / (1.0 - load.powi(room + 1)));
    }
}

#[test]
fn jitter_leaves_poisson_arrivals_as_they_are() {
    let job = "jitter exponential(3)  queue 200  begin  compute takes exponential(0.7)  commit";
    assert_agrees("cpus 1", job, response, 3.0 + 0.7 / (1.0 - 0.7));
}
