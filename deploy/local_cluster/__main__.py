"""python -m deploy.local_cluster [FOLDER] [--port N]"""

import argparse
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from deploy.local_cluster.cluster import LocalCluster
from deploy.local_cluster.process import ServerFailed
from deploy.local_cluster.programs import MissingProgram

_GREETING = """
The review page is at https://{cluster.address}/ and the logs are in {cluster.home}/logs.
Ctrl-C stops everything, and keeps the data. To use it from another terminal:

  export YESBOX_SERVER={cluster.address} YESBOX_CA_FILE='{cluster.certificate}'
  export YESBOX_TOKEN=$(. '{cluster.secrets_file}'; echo "$ROOT_TOKEN")
  yesbox import photos/ --project yard --classes person
  yesbox token create alice --projects yard
"""


def run(folder: Path, port: int) -> None:
    with LocalCluster(folder, port=port) as cluster, suppress(KeyboardInterrupt):
        print("Starting Kafka, MinIO, PostgreSQL, the proxy and the services.", flush=True)
        cluster.up()
        print(_GREETING.format(cluster=cluster), flush=True)
        lasting = [name for name, process in cluster.processes.items() if process.is_running]
        while True:
            time.sleep(1)
            if ended := [name for name in lasting if not cluster.processes[name].is_running]:
                print(f"Starting {', '.join(ended)} again.", flush=True)
                cluster.start(ended)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs docker-compose.yml as local processes.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path("yesbox-cluster"))
    parser.add_argument("--port", type=int, default=8443, help="the proxy's, on loopback")
    options = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        run(options.folder, options.port)
    except (MissingProgram, ServerFailed) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
