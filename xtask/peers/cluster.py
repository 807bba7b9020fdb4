"""Times AutoQuarry on one Dask worker and on two, each with one thread. It needs the package and its extra `dask`."""

import sys
import time

import utran
from distributed import Client, LocalCluster

RUNS = 260_000
LEAST_SPEED_UP = 1.7


def main(path: str) -> None:
    spec, seconds, results = utran.load(path), [], []
    for workers in (1, 2):
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster) as client:
            start = time.monotonic()
            results.append(utran.check(spec, runs=RUNS, client=client).json)
            seconds.append(time.monotonic() - start)
        print(f"{workers} worker(s): {seconds[-1]:.1f} s, {RUNS / seconds[-1]:,.0f} runs a second")
    print(f"speed-up: {seconds[0] / seconds[1]:.2f}")
    if results[0] != results[1] or seconds[0] < LEAST_SPEED_UP * seconds[1]:
        sys.exit("the results differ, or the second worker adds too little")


if __name__ == "__main__":
    main(sys.argv[1])
