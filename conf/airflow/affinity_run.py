"""An Airflow DAG of one task: `affinity run` on the given logs. docs/airflow.md lists its settings."""

import shlex
from datetime import timedelta

from affinity_tasks import Affinity, optional_text, setting
from airflow.sdk import DAG, Context


def run(context: Context) -> list[str]:
    flags = shlex.split(setting(context, "flags", ""))
    return ["run", *flags, f"--out={setting(context, 'out')}", "--", setting(context, "inputs")]


with DAG(
    "affinity_run",
    description="Find website communities in a set of logs",
    schedule=None,
    params={
        "inputs": optional_text("A file, folder or glob of logs"),
        "out": optional_text("The result folder"),
        "flags": optional_text("More flags for `affinity run`, such as --top 500"),
    },
    default_args={"retries": 1, "retry_delay": timedelta(minutes=5)},
    tags=["affinity"],
) as dag:
    Affinity(task_id="run", command=run)
