"""Runs a command, and prints its CPU seconds and the peak bytes of its largest process.

Linux counts the memory of the process that starts a command towards that command's peak, so this one is kept small.
"""

import resource
import subprocess
import sys

if __name__ == "__main__":
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print([usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024])
    sys.exit(status)
