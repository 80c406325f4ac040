"""Real HDFS and YARN on loopback: a NameNode, two DataNodes, a ResourceManager and two NodeManagers, in one JVM.

python -m tests.cluster.daemons [--replication 1] [--no-yarn] [-- COMMAND...]
"""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pyspark
from py4j.java_gateway import GatewayParameters, JavaGateway
from py4j.protocol import Py4JJavaError

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]
BUILD = Path(os.environ.get("AFFINITY_BUILD", CHECKOUT / "build"))
ARCHIVE = BUILD / "affinity-env.tar.gz"
SPARK_HOME = Path(pyspark.__file__).parent
LOOPBACK = "127.0.0.1"
# Not the user who runs the daemons, for whom HDFS checks no permissions.
USER = "analyst"
# Short runs never pay back the optimising compiler, or a parallel collector.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true"
# Without its native library, YARN starts a chmod for each file of an archive.
CHEAP_PROCESSES = ["-Djdk.lang.Process.launchMechanism=VFORK"] if sys.platform == "linux" else []

SERVER_SETTINGS = {
    "dfs.namenode.fs-limits.min-block-size": 0,
    "yarn.resourcemanager.hostname": LOOPBACK,
    "yarn.nodemanager.hostname": LOOPBACK,
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": 4096,
    "yarn.scheduler.minimum-allocation-mb": 128,
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1.0,  # Or applications stay ACCEPTED.
    "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
    "yarn.nodemanager.env-whitelist": "JAVA_HOME,LANG,PATH,SPARK_LOCAL_IP",
    "yarn.nodemanager.container-localizer.java.opts": QUICK_JVM,
}
# These follow conf/spark-yarn.conf, and so win over it.
SMALL_PROFILE = f"""
spark.executor.instances 2
spark.executor.cores 1
spark.executor.memory 512m
spark.executor.memoryOverhead 512m
spark.driver.memory 512m
spark.driver.memoryOverhead 512m
spark.driver.defaultJavaOptions {QUICK_JVM}
spark.executor.defaultJavaOptions {QUICK_JVM}
spark.yarn.am.extraJavaOptions {QUICK_JVM}
spark.yarn.jars local:{SPARK_HOME}/jars/*
spark.yarn.report.interval 200ms
spark.ui.enabled false
"""
YARN_ADDRESSES = [f"yarn.resourcemanager.{service}address" for service in ("", "scheduler.", "webapp.")]


class Cluster:
    """`root` is the file system's URI, `conf` the HADOOP_CONF_DIR, and `hdfs` Hadoop's FileSystem as superuser."""

    def __init__(self, folder, process, gateway, replication):
        self.folder, self.process, self.jvm = folder, process, gateway.jvm
        self.conf = folder / "conf"
        self.profile = self.conf / "affinity.conf"
        self.settings = self.jvm.org.apache.hadoop.yarn.conf.YarnConfiguration()
        for key, value in (SERVER_SETTINGS | {"hdfs.minidfs.basedir": folder / "hdfs"}).items():
            self.settings.set(key, str(value))
        builder = getattr(self.jvm, "org.apache.hadoop.hdfs.MiniDFSCluster$Builder")(self.settings)
        self.dfs = builder.numDataNodes(2).build()
        self.hdfs = self.dfs.getFileSystem()
        self.root = f"hdfs://{LOOPBACK}:{self.dfs.getNameNodePort()}"
        self.home = f"{self.root}/user/{USER}"
        self.hdfs.mkdirs(self.path(self.home))
        self.hdfs.setOwner(self.path(self.home), USER, USER)
        self.yarn = None
        self._write_site("core", {"fs.defaultFS": self.root})
        self._write_site("hdfs", {"dfs.replication": replication})

    def start_yarn(self, node_managers):
        self.yarn = self.jvm.org.apache.hadoop.yarn.server.MiniYARNCluster("yarn", node_managers, 1, 1)
        self.yarn.init(self.settings)
        self.yarn.start()
        live = self.yarn.getConfig()
        wait_for(lambda: not any(live.get(key).endswith(":0") for key in YARN_ADDRESSES), "the ResourceManager's ports")
        assert self.yarn.waitForNodeManagersToConnect(60_000)
        self._write_site("yarn", {key: live.get(key) for key in YARN_ADDRESSES})
        self.profile.write_text((CHECKOUT / "conf/spark-yarn.conf").read_text() + SMALL_PROFILE)

    def upload_archive(self):
        """On HDFS and readable by all, it is unpacked once on each node, not once for each job."""
        uri = f"{self.root}/apps/affinity-env.tar.gz"
        self.hdfs.copyFromLocalFile(self.path(ARCHIVE), self.path(uri))
        return uri

    @property
    def environment(self):
        return {
            "HADOOP_CONF_DIR": str(self.conf),
            "HADOOP_USER_NAME": USER,
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": LOOPBACK,
        }

    def path(self, uri):
        return self.jvm.org.apache.hadoop.fs.Path(str(uri))

    def _write_site(self, name, settings):
        site = ElementTree.Element("configuration")
        for key, value in settings.items():
            setting = ElementTree.SubElement(site, "property")
            ElementTree.SubElement(setting, "name").text = key
            ElementTree.SubElement(setting, "value").text = str(value)
        self.conf.mkdir(exist_ok=True)
        ElementTree.ElementTree(site).write(self.conf / f"{name}-site.xml")


@contextmanager
def running_cluster(replication=2, yarn=True, node_managers=2):
    jars = server_jars()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="affinity-cluster-")))
        java = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else Path(shutil.which("java"))
        command = [
            *(java, "-Xmx768m", *QUICK_JVM.split(), "--add-opens=java.base/java.lang=ALL-UNNAMED"),
            *CHEAP_PROCESSES,
            *(f"-Djava.io.tmpdir={folder}", f"-Dlog4j2.configurationFile={HERE / 'log4j2.properties'}"),
            *(
                "-cp",
                f"{jars}/*:{SPARK_HOME}/jars/*",
                "py4j.GatewayServer",
                "--die-on-broken-pipe",
                "--enable-auth",
                "0",
            ),
        ]
        # Containers inherit this environment, so nothing in it leads to the package.
        bare = {"PATH": "/usr/bin:/bin", "JAVA_HOME": str(java.resolve().parents[1]), "LANG": "C.UTF-8"}
        bare["SPARK_LOCAL_IP"] = LOOPBACK
        process = psutil.Popen(
            command, cwd=folder, env=bare, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        cleanup.callback(kill_tree, process)
        port, token = int(process.stdout.readline()), process.stdout.readline().decode().strip()
        gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token))
        cleanup.callback(gateway.close)
        try:
            cluster = Cluster(folder, process, gateway, replication)
            if yarn:
                cluster.start_yarn(node_managers)
        except Py4JJavaError as error:  # Its text must be fetched while the JVM is alive.
            raise RuntimeError(f"Hadoop did not start: {error}\n{(folder / 'daemons.log').read_text()}") from None
        yield cluster


def server_jars():
    """Fetched once from Maven's repository, by the Ivy that comes with Spark."""
    version = next(SPARK_HOME.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    jars = BUILD / f"hadoop-{version}"
    if not (jars / ".ready").exists():
        ivy = ["java", f"-Dhadoop.version={version}", "-jar", next(SPARK_HOME.glob("jars/ivy-*.jar")), "-error"]
        subprocess.run([*ivy, "-ivy", HERE / "ivy.xml", "-retrieve", jars / "[artifact].[ext]"], check=True, stdout=2)
        (jars / ".ready").touch()
    return jars


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def wait_for(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.05)
    return found


def main():
    parser = argparse.ArgumentParser(description="Run a throw-away Hadoop cluster on loopback.")
    parser.add_argument("--replication", type=int, choices=(1, 2), default=2)
    parser.add_argument("--no-yarn", action="store_true", help="start only HDFS")
    parser.add_argument("command", nargs="*", help="run this against the cluster, then stop (default: wait for Ctrl-C)")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running_cluster(args.replication, yarn=not args.no_yarn) as cluster:
        if args.command:
            return subprocess.run(args.command, env=os.environ | cluster.environment, check=False).returncode
        for name, value in cluster.environment.items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        print(f"HDFS is at {cluster.root}. Ctrl-C stops the cluster and deletes its files.", file=sys.stderr)
        cluster.process.wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
