"""A quiet Ray cluster on loopback, in a process of its own: a head with no CPU, and workers.

It prints its address and settings, then obeys `add` and `kill` on standard input.
"""

import json
import os
import sys

from depool_stats.sweeps.quiet_ray import quiet_start

if __name__ == "__main__":
    with quiet_start() as folder:
        from ray.cluster_utils import Cluster

        node = {"num_gpus": 0, "resources": {"TPU": 0}, "temp_dir": str(folder)}
        cluster = Cluster()
        cluster.add_node(num_cpus=0, include_dashboard=False, **node)
        settings = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
        print(json.dumps([cluster.address, settings]), flush=True)
        workers = []
        for order in sys.stdin:
            if order == "add\n":
                workers.append(cluster.add_node(num_cpus=1, **node))
            else:
                cluster.remove_node(workers.pop(0), allow_graceful=False)
            print("done", flush=True)
        cluster.shutdown()
