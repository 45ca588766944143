"""python -m yesbox_services [NAME...] --workspace DIR"""

import argparse
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from yesbox.errors import YesboxError
from yesbox.supervisor import START_FAILED
from yesbox.workspace import SERVICE_NAMES
from yesbox_services.runtime.process import serve


def _lower_priority(niceness: int) -> None:
    os.nice(niceness)
    # Linux may share the cores equally between sessions, whatever the niceness within each.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(niceness))


def main() -> int:
    parser = argparse.ArgumentParser("python -m yesbox_services", description="Runs services.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SERVICE_NAMES))
    parser.add_argument("--workspace", default=os.getenv("YESBOX_WORKSPACE") or "yesbox-workspace")
    parser.add_argument("--port", type=int, help="on loopback; by default a free one")
    parser.add_argument("--on-demand", action="store_true", help="leave with the last client")
    parser.add_argument("--nice", type=int, default=0, help="lower the priority by this much")
    options = parser.parse_args()
    if options.nice and sys.platform != "win32":
        _lower_priority(options.nice)
    # The client that started this process shows the last line of its output.
    try:
        serve(options.names, options.workspace, port=options.port, on_demand=options.on_demand)
    except YesboxError as error:
        print(error, file=sys.stderr)
        return START_FAILED
    except Exception as error:
        traceback.print_exc()
        print(f"{type(error).__name__}: {error}".strip().splitlines()[0], file=sys.stderr)
        return START_FAILED
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    # A normal exit would wait for, or crash in, a thread that outlasted the drain inside a model.
    os._exit(status)
