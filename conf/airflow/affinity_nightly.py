"""The nightly Airflow DAG: wait for a day's logs, ingest them, expire, run the window, compare with the day before.

Every task can run again: logs are never ingested twice, and a result is replaced whole.
docs/airflow.md lists the settings.
"""

import shlex
from datetime import UTC, date, datetime, timedelta

from affinity_tasks import Affinity, exists, optional_text, setting, variable
from airflow.sdk import DAG, Context, CronDataIntervalTimetable, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

ONE_DAY = timedelta(days=1)
WINDOW_DAYS = "7"
KEEP_DAYS = "35"
# `diff` and `expire` need no executors. Without this connection they go to YARN, which only takes longer.
LOCAL_SPARK = "spark_local"


def day_of(context: Context) -> date:
    """The day that has just ended. A run started by hand may have no interval."""
    if context["params"]["day"]:
        return date.fromisoformat(context["params"]["day"])
    start = context.get("data_interval_start")
    return (start or context["dag_run"].run_after - ONE_DAY).astimezone(UTC).date()


def for_day(pattern: str, day: date) -> str:
    for name, spelling in {"{day}": "%Y-%m-%d", "{yyyy}": "%Y", "{mm}": "%m", "{dd}": "%d"}.items():
        pattern = pattern.replace(name, day.strftime(spelling))
    return pattern


def days(name: str, default: str) -> int:
    text = variable(name, default).strip()
    if not text.isdecimal() or int(text) < 1:
        raise AirflowFailException(f"affinity_{name} must be a whole number of days, not {text!r}.")
    return int(text)


def first_kept_day(context: Context) -> date:
    """Counts back from the run's own day, and by no param, so a backfill drops nothing that a later window needs."""
    keep, window = days("keep_days", KEEP_DAYS), days("window_days", WINDOW_DAYS)
    if keep < window:
        raise AirflowFailException(f"affinity_keep_days ({keep}) must be at least affinity_window_days ({window}).")
    return min(day_of(context), datetime.now(UTC).date() - ONE_DAY) - ONE_DAY * (keep - 1)


def result_of(day: date) -> str:
    return f"{variable('results').rstrip('/')}/{day}"


def ingest(context: Context) -> list[str]:
    # With --from, a backfill can bring back a day that has expired.
    flags = [f"--from={first_kept_day(context)}", *shlex.split(variable("ingest_flags", ""))]
    store = [f"--store={variable('store')}", f"--key-file={variable('key_file')}"]
    return ["ingest", *flags, *store, "--", for_day(setting(context, "logs"), day_of(context))]


def run_window(context: Context) -> list[str]:
    day = day_of(context)
    first = day - ONE_DAY * (days("window_days", WINDOW_DAYS) - 1)
    # The window grows over the first nights.
    first = max(first, min(day, date.fromisoformat(variable("first_day", str(first)))))
    flags = shlex.split(variable("run_flags", ""))
    if context["params"]["allow_missing_days"]:
        flags.append("--allow-missing-days")
    return ["run", *flags, f"--store={variable('store')}", f"--from={first}", f"--to={day}", f"--out={result_of(day)}"]


def diff(context: Context) -> list[str]:
    day = day_of(context)
    if not exists(result_of(day - ONE_DAY)):
        raise AirflowSkipException("The day before has no result to compare with.")
    return ["diff", "--", result_of(day - ONE_DAY), result_of(day)]


def expire(context: Context) -> list[str]:
    return ["expire", f"--store={variable('store')}", f"--before={first_kept_day(context)}"]


@task.sensor(mode="reschedule", poke_interval=300, timeout=12 * 3600)
def wait_for_logs() -> bool:
    context = get_current_context()
    marker = variable("ready_marker", setting(context, "logs").rstrip("/") + "/_SUCCESS")
    return exists(for_day(marker, day_of(context)))


with DAG(
    "affinity_nightly",
    description="Ingest a day of logs, and find the communities of the latest window",
    # With a plain cron string, the interval would be the moment of the trigger, not the day before it.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2020, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    params={
        "day": optional_text("The day to process (default: the day of the run's interval)", format="date"),
        "logs": optional_text("Where that day's logs are, if not in the usual place"),
        "allow_missing_days": Param(False, type="boolean", description="Run the window even if a day has no logs"),
    },
    default_args={"retries": 2, "retry_delay": timedelta(minutes=10)},
    tags=["affinity"],
) as dag:
    (
        wait_for_logs()
        >> Affinity(task_id="ingest", command=ingest)
        # Before the window, so that a week of failing windows does not keep days past their retention.
        >> Affinity(task_id="expire", command=expire, conn_id=LOCAL_SPARK)
        >> Affinity(task_id="run_window", command=run_window)
        >> Affinity(task_id="diff", command=diff, conn_id=LOCAL_SPARK)
    )
