"""For Airflow's own Python: run_dag.py DAG RUNS STATES_FILE, where RUNS is a JSON list of {date, params}."""

import importlib
import json
import os
import sys
from datetime import datetime, timedelta
from pathlib import Path

if __name__ == "__main__":
    name, runs, states_file = sys.argv[1:]
    sys.path.append(os.environ["AIRFLOW__CORE__DAGS_FOLDER"])
    dag = importlib.import_module(name).dag
    for task in dag.tasks:
        task.retry_delay = timedelta(0)
        if task.task_id == "wait_for_logs":
            task.timeout = 0
    states = []
    for run in json.loads(runs):
        date = run.get("date") and datetime.fromisoformat(run["date"])
        done = dag.test(logical_date=date, run_after=date, run_conf=run.get("params"))
        tasks = {each.task_id: f"{each.state} {each.try_number}" for each in done.get_task_instances()}
        states.append({"dag": done.state, **tasks})
    Path(states_file).write_text(json.dumps(states))
