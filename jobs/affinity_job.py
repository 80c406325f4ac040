"""Runs any affinity command under spark-submit:

spark-submit --master yarn jobs/affinity_job.py run hdfs:///logs --out hdfs:///communities
"""

import importlib.util
import sys

import findspark

from affinity.cli.main import main

if __name__ == "__main__":
    if importlib.util.find_spec("pyspark") is None:
        findspark.init()  # started by plain python, beside a Spark that pip did not install
    sys.exit(main())
