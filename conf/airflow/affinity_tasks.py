"""What affinity's DAGs share: settings from params and variables, and a task that submits one command.

Airflow's environment cannot hold PySpark, so nothing here imports affinity. No value passes through a shell or Jinja.
"""

import shlex
import subprocess
from collections.abc import Callable
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Context, Param, Variable
from airflow.sdk.exceptions import AirflowFailException

FILE_TEST_SECONDS = 300


def variable(name: str, default: str | None = None) -> str:
    """The Airflow variable `affinity_NAME`. With no default, it is required."""
    value = Variable.get(f"affinity_{name}", default=None) or default
    if value is None:
        raise AirflowFailException(f"Set the Airflow variable affinity_{name}.")
    return value


def setting(context: Context, name: str, default: str | None = None) -> str:
    """This run's param, or else the variable."""
    return context["params"].get(name) or variable(name, default)


def optional_text(description: str, **schema: Any) -> Param:
    return Param(None, type=["null", "string"], description=description, **schema)


def exists(uri: str) -> bool:
    """Asks Hadoop's shell, so that the cluster's settings and this worker's Kerberos ticket apply."""
    command = [*shlex.split(variable("hadoop_fs", "hadoop fs")), "-ls", "-d", uri]
    answer = subprocess.run(command, capture_output=True, text=True, timeout=FILE_TEST_SECONDS, check=False)
    # An outage has the same exit code as a missing file.
    if answer.returncode and "No such file or directory" not in answer.stderr:
        raise RuntimeError(f"Cannot look for {uri}: {answer.stderr}")
    return answer.returncode == 0


class Affinity(SparkSubmitOperator):
    """Submits the command line that `command` builds.

    Client mode puts affinity's messages in the task's log, and ends the YARN application when the task is killed.
    """

    def __init__(self, *, command: Callable[[Context], list[str]], **options: Any) -> None:
        super().__init__(deploy_mode="client", durable=False, **options)
        self.command = command

    def execute(self, context: Context) -> None:
        self.application = variable("job")
        self.application_args = self.command(context)
        self.name = f"affinity {self.application_args[0]}"
        self.properties_file = variable("profile", "") or None
        self.conf = {
            "spark.yarn.dist.archives": f"{variable('archive')}#environment",
            "spark.pyspark.python": "./environment/bin/python",
            "spark.pyspark.driver.python": variable("python"),
        }
        super().execute(context)
