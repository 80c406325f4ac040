import sys

from affinity.cli.main import main

sys.exit(main())
