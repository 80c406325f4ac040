import json
import os

import pytest

from tests.cluster.conftest import archive, cluster, packed_python, root  # noqa: F401
from tests.cluster.daemons import BUILD, CHECKOUT, SPARK_HOME
from tests.cluster.jobs import client_environment, started

AIRFLOW_BIN = BUILD / "airflow/bin"


@pytest.fixture(scope="session")
def node_managers():
    """Each one takes a while to unpack the archive, and these jobs have one executor."""
    return 1


@pytest.fixture(scope="session")
def airflow_settings(cluster, archive, packed_python, tmp_path_factory):  # noqa: F811
    """The environment of a new Airflow installation, with its database made."""
    home = tmp_path_factory.mktemp("airflow")
    settings = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(CHECKOUT / "conf/airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
        "AIRFLOW__METRICS__OTEL_ON": "False",
        "AIRFLOW__TRACES__OTEL_ON": "False",
        "SCARF_ANALYTICS": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "yarn"}),
        "AIRFLOW_CONN_SPARK_LOCAL": json.dumps({"conn_type": "spark", "host": "local[1]"}),
        "AIRFLOW_VAR_AFFINITY_JOB": str(CHECKOUT / "jobs/affinity_job.py"),
        "AIRFLOW_VAR_AFFINITY_ARCHIVE": archive,
        "AIRFLOW_VAR_AFFINITY_PYTHON": packed_python,
        "AIRFLOW_VAR_AFFINITY_PROFILE": str(home / "profile.conf"),
        "AIRFLOW_VAR_AFFINITY_HADOOP_FS": f"'{SPARK_HOME}/bin/spark-class' org.apache.hadoop.fs.FsShell",
    }
    (home / "profile.conf").write_text(cluster.profile.read_text() + "spark.executor.instances 1\n")
    with started(cluster, home, AIRFLOW_BIN / "airflow", "db", "migrate", **settings) as job:
        job.finish()
    return settings


@pytest.fixture
def run_dag(cluster, airflow_settings, tmp_path):  # noqa: F811
    """Runs a DAG once for each of `runs`. Gives each run's states, and Airflow's log."""

    def run(dag, runs, variables=(), spark_submit=None):
        """`spark_submit` is a shell script to stand in front of the real one."""
        environment = airflow_settings | {
            f"AIRFLOW_VAR_AFFINITY_{name.upper()}": str(variables[name]) for name in variables
        }
        if spark_submit:
            (tmp_path / "spark-submit").write_text(f"#!/bin/sh\n{spark_submit}")
            (tmp_path / "spark-submit").chmod(0o755)
            environment["PATH"] = f"{tmp_path}{os.pathsep}{client_environment(cluster)['PATH']}"
        command = [AIRFLOW_BIN / "python", CHECKOUT / "tests/airflow/run_dag.py", dag, json.dumps(runs), "states.json"]
        with started(cluster, tmp_path, *command, **environment) as job:
            log = job.finish()
        return json.loads((tmp_path / "states.json").read_text()), log

    return run
