"""Hadoop's own client, in Spark's JVM: the cluster's settings, credentials and connectors all apply."""

import functools
import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from affinity.errors import ConflictError, InputError, StorageError

TIMEOUT_SETTING = "spark.affinity.connectSeconds"
DEFAULT_TIMEOUT = "60"
UNREACHABLE = "Check the address, and that the NameNode is running and can be reached from this machine."
ADVICE = {
    "AccessControlException": "Choose a path that this user may use, or check the Kerberos ticket.",
    "ClassNotFoundException": "Put this file system's connector on Spark's class path.",
    "UnsupportedFileSystemException": "Check the scheme, or put its connector on Spark's class path.",
    "Incomplete HDFS URI": "Set HADOOP_CONF_DIR, or name the NameNode, as in hdfs://namenode:8020/logs.",
    "(Connect|EOF|NoRouteToHost|UnknownHost)Exception": UNREACHABLE,
}


class Client:
    """One for each Spark context. It keeps classes and file systems, since every look-up is a trip to the JVM."""

    def __init__(self, context: Any) -> None:
        self.settings = context._jsc.hadoopConfiguration()
        self.java_class = functools.cache(lambda name: getattr(context._jvm, name))
        self.new_array = context._gateway.new_array
        self.default_uri: str = self.settings.get("fs.defaultFS")
        self._timeout = float(context.getConf().get(TIMEOUT_SETTING, DEFAULT_TIMEOUT))
        self._file_systems: dict[str, Any] = {}

    def path(self, uri: str) -> Any:
        return self.java_class("org.apache.hadoop.fs.Path")(uri)

    def file_system(self, root: str) -> Any:
        if root not in self._file_systems:
            self._file_systems[root] = self._connect(root)
        return self._file_systems[root]

    def _connect(self, root: str) -> Any:
        """Left alone, Hadoop waits a quarter of an hour for a NameNode that does not answer."""
        answer: Future[Any] = Future()

        def ask() -> None:
            try:
                path = self.path(root)
                file_system = path.getFileSystem(self.settings)
                with suppress(Exception):  # Any answer will do: a user may have no rights at the root.
                    file_system.exists(path)
                answer.set_result(file_system)
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        try:
            return answer.result(self._timeout)
        except TimeoutError:
            raise StorageError(
                f"Cannot reach {root}: no answer in {self._timeout:g} seconds. {UNREACHABLE} "
                f"To wait longer, set {TIMEOUT_SETTING}."
            ) from None


def client() -> Client:
    from affinity.spark import spark_context

    return _client_of(spark_context())


_client_of = functools.lru_cache(maxsize=1)(Client)


@contextmanager
def trying_to(action: str, subject: object) -> Iterator[None]:
    """Turn a Java exception into one line."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except Py4JJavaError as error:
        raise _explained(f"Cannot {action} {subject}", error.java_exception.toString()) from None
    except PySparkException as error:  # Once a session exists, PySpark rewraps some Java exceptions.
        raise _explained(f"Cannot {action} {subject}", str(error)) from None


def _explained(failure: str, java_text: str) -> Exception:
    first_line = java_text.strip().partition("\n")[0]
    if "FileNotFoundException" in first_line:
        return InputError(f"{failure}: there is no such file or folder.")
    if "(is not a directory)" in first_line and failure.startswith("Cannot reach"):
        return InputError(f"{failure}: a file stands where a folder should be.")
    if failure.startswith("Cannot rename") and re.search("FileAlreadyExists|must both be directories", first_line):
        return ConflictError(f"{failure}: the new name is taken.")
    reason = re.sub(r"([\w$]+\.)+\w+Exception(\(.*?\))?: |;? For more details see.*", "", first_line).rstrip(". ")
    advice = next((advice for sign, advice in ADVICE.items() if re.search(sign, first_line)), "")
    return StorageError(f"{failure}: {reason}. {advice}".rstrip())
