"""The command line, except that it and its JVM die by SIGKILL at the worst moment: with no result in place."""

import os
import signal
import sys

from affinity.cli.main import main
from affinity.storage.hadoop import HadoopLocation

rename = HadoopLocation.rename


def rename_and_die(self, target):
    rename(self, target)
    if target.name.endswith(".old"):
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    assert os.getpgrp() == os.getpid(), "Start this in a session of its own"
    HadoopLocation.rename = rename_and_die
    sys.exit(main())
