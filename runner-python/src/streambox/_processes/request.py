"""Usage: request.py SOCKET JOB_FOLDER --id=ID --provision_endpoint=ADDRESS

The job server runs this script to start an SDK harness. It asks forker.py, which listens at SOCKET,
to fork one, and then stands in for that harness: each of the two processes ends when the other
does. This script imports almost nothing, so it starts at once.
"""

import os
import socket
import sys


def main() -> int:
    with socket.socket(socket.AF_UNIX) as forker:
        forker.connect(sys.argv[1])
        forker.sendall(b"\0".join(map(os.fsencode, sys.argv[2:])) + b"\0\0")
        # The reply is the harness's exit status, as a shell would give it.
        status = forker.recv(1)
        return status[0] if status else 1


if __name__ == "__main__":
    sys.exit(main())
